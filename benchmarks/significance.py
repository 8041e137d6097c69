"""How often `compare` finds a gap between two models, on generated differences whose truth is known.

python benchmarks/significance.py [DRAWS]
"""

import sys

import numpy as np
from scipy import stats

from tastebridge.core import Metric
from tastebridge.core.workflows.experiments.paired import LEVEL, paired_by_user

USERS = 200
LUCKS = (0.0, 0.1, 0.4)
"""The deviation of a seed's luck. That of the mean over the users is 0.07."""


def differences(generator, seeds, gap, luck):
    """Seeds x users: the gap, a part that a user always has, a seed's luck, and a part that is new each time."""
    lasting, passing = generator.normal(size=USERS), generator.normal(size=(seeds, USERS))
    return gap + lasting + generator.normal(0, luck, (seeds, 1)) + passing


def compared(table):
    users, even = np.arange(USERS), np.ones(USERS)
    return paired_by_user([[(users, Metric(row, even), Metric(0 * even, even))] for row in table], unit="seeds")


def rates(generator, draws):
    print("seeds  luck  false: compare  users alone  seeds alone  found: compare  known variance")
    for seeds in (2, 3, 5, 10):
        for luck in LUCKS:
            equal = [differences(generator, seeds, 0, luck) for _ in range(draws)]
            false = np.mean([compared(table).p < LEVEL for table in equal])
            alone = [(stats.ttest_1samp(np.mean(equal, axis), 0, 1).pvalue < LEVEL).mean() for axis in (1, 2)]
            error = np.sqrt(1 / USERS + (luck**2 + 1 / USERS) / seeds)
            found = np.mean([compared(table + 2.8 * error).p < LEVEL for table in equal])
            known = np.mean([abs(table.mean() / error + 2.8) > stats.norm.isf(LEVEL / 2) for table in equal])
            print(
                f"{seeds:5}  {luck:4}  {false:14.1%}  {alone[0]:11.1%}  {alone[1]:11.1%}  {found:14.0%}  {known:14.0%}"
            )


def advice(generator, draws):
    """Of the real gaps that were unclear and were given a number of seeds, the share that this number settled."""
    print("seeds  gap  advised  settled")
    for seeds in (2, 3):
        for gap in (0.6, 1.2):
            needed, settled = [], []
            for _ in range(draws // 4):
                first = differences(generator, 100, gap, LUCKS[-1])
                if (found := compared(first[:seeds])).p >= LEVEL and (count := found.repeats_needed()):
                    needed.append(count)
                    settled.append(compared(first[:count]).p < LEVEL)
            print(f"{seeds:5}  {gap:3}  {np.median(needed):7.0f}  {np.mean(settled):7.0%}")


if __name__ == "__main__":
    for part in (rates, advice):
        part(np.random.default_rng(0), int(sys.argv[1]) if sys.argv[1:] else 4000)
