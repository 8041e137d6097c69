"""One job, done by Tastebridge and by each peer in turn."""

import importlib
import json
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from timing.bench import Cost, duration, note

OURS = "Tastebridge"
_RUNS, _PATIENCE = 3, 7  # No further run starts after this many seconds.
_IMPLEMENTATIONS = Path(__file__).parents[1] / "implementations"


@dataclass(frozen=True)
class Implementation:
    library: str
    settings: dict = field(default_factory=dict)

    def __str__(self):
        return ", ".join([self.library, *(f"{key} {value}" for key, value in self.settings.items())])


@dataclass(frozen=True)
class Result:
    implementation: Implementation
    seconds: float
    whole: Cost
    quality: float


@dataclass(frozen=True)
class Comparison:
    job: str
    folder: Path
    metric: str
    quality: object
    """From an implementation's answers to the metric."""

    def rows(self, bench, implementations):
        """A peer's ratios are against the fastest of our implementations whose quality is no worse than the peer's."""
        sign, ours = -1 if "RMSE" in self.metric else 1, []
        for implementation in implementations:
            if not self._can_run(bench, implementation):
                continue
            result = self._result(bench, implementation)
            row = {
                "Implementation": implementation,
                self.metric: f"{result.quality:.4f}",
                "Time": duration(result.seconds),
            }
            row |= {"Ratio": "", "Whole process": result.whole, "Whole ratio": ""}
            if implementation.library == OURS:
                ours.append(result)
            elif matches := [own for own in ours if sign * own.quality >= sign * result.quality]:
                row["Ratio"] = _ratio(result.seconds, min(own.seconds for own in matches))
                if "users" not in implementation.settings:
                    row["Whole ratio"] = _ratio(result.whole.seconds, min(own.whole.seconds for own in matches))
            else:
                row["Ratio"] = "none: better quality"
            yield row

    def _can_run(self, bench, implementation):
        if implementation.library == OURS or bench.quick or not bench.wants(implementation.library):
            return implementation.library == OURS
        probe = f"from importlib.util import find_spec; exit(not find_spec('{implementation.library.lower()}'))"
        if missing := subprocess.run([_python(bench, implementation), "-c", probe]).returncode:
            note(f"{implementation.library} is not installed, and is skipped")
        return not missing

    def _result(self, bench, implementation):
        """The best of a few runs, for as many as fit in a short while. Our first run leaves the kernels compiled."""
        ours, runs = implementation.library == OURS, []
        warm = [self._run_once(bench, implementation, warm=True)] if ours and not bench.quick else []
        while len(runs) < (1 if bench.quick else _RUNS) and sum(run.whole.seconds for run in runs) < _PATIENCE:
            runs.append(self._run_once(bench, implementation, **({"warm": False} if ours else {})))
        fastest = min(warm + runs, key=lambda run: run.seconds)
        return replace(fastest, whole=min((run.whole for run in runs), key=lambda cost: cost.seconds))

    def _run_once(self, bench, implementation, **extra):
        arguments = (
            implementation.library.lower(),
            self.job,
            self.folder,
            bench.threads,
            json.dumps(implementation.settings | extra),
        )
        if bench.quick:
            sys.path[:0] = {str(_IMPLEMENTATIONS)} - set(sys.path)
            whole = bench.call(importlib.import_module("run_job").run, *arguments)[1]
        else:
            whole = bench.process(_python(bench, implementation), _IMPLEMENTATIONS / "run_job.py", *arguments)
        with np.load(self.folder / "result.npz") as result:
            # The genetic algorithm's time is for one user.
            seconds = float(result["seconds"]) / implementation.settings.get("users", 1)
            return Result(implementation, seconds, whole, self.quality(result["answers"]))


def _python(bench, implementation):
    return bench.lenskit if implementation.library == "LensKit" else sys.executable


def _ratio(theirs, ours):
    return f"{theirs / ours:,.{1 if theirs < 100 * ours else 0}f}x"
