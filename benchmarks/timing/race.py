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
_ENTRANTS = Path(__file__).parents[1] / "entrants"


@dataclass(frozen=True)
class Entrant:
    library: str
    settings: dict = field(default_factory=dict)

    def __str__(self):
        return ", ".join([self.library, *(f"{key} {value}" for key, value in self.settings.items())])


@dataclass(frozen=True)
class Result:
    entrant: Entrant
    seconds: float
    whole: Cost
    quality: float


@dataclass(frozen=True)
class Race:
    job: str
    folder: Path
    metric: str
    quality: object
    """From an entrant's answers to the metric."""

    def rows(self, bench, entrants):
        """A peer's ratios are against the fastest of our entrants whose quality is no worse than the peer's."""
        sign, ours = -1 if "RMSE" in self.metric else 1, []
        for entrant in entrants:
            if not self._can_run(bench, entrant):
                continue
            result = self._result(bench, entrant)
            row = {"Entrant": entrant, self.metric: f"{result.quality:.4f}", "Time": duration(result.seconds)}
            row |= {"Ratio": "", "Whole process": result.whole, "Whole ratio": ""}
            if entrant.library == OURS:
                ours.append(result)
            elif matches := [own for own in ours if sign * own.quality >= sign * result.quality]:
                row["Ratio"] = _ratio(result.seconds, min(own.seconds for own in matches))
                if "users" not in entrant.settings:
                    row["Whole ratio"] = _ratio(result.whole.seconds, min(own.whole.seconds for own in matches))
            else:
                row["Ratio"] = "none: better quality"
            yield row

    def _can_run(self, bench, entrant):
        if entrant.library == OURS or bench.quick or not bench.wants(entrant.library):
            return entrant.library == OURS
        probe = f"from importlib.util import find_spec; exit(not find_spec('{entrant.library.lower()}'))"
        if missing := subprocess.run([_python(bench, entrant), "-c", probe]).returncode:
            note(f"{entrant.library} is not installed, and is skipped")
        return not missing

    def _result(self, bench, entrant):
        """The best of a few runs, for as many as fit in a short while. Our first run leaves the kernels compiled."""
        ours, runs = entrant.library == OURS, []
        warm = [self._enter(bench, entrant, warm=True)] if ours and not bench.quick else []
        while len(runs) < (1 if bench.quick else _RUNS) and sum(run.whole.seconds for run in runs) < _PATIENCE:
            runs.append(self._enter(bench, entrant, **({"warm": False} if ours else {})))
        fastest = min(warm + runs, key=lambda run: run.seconds)
        return replace(fastest, whole=min((run.whole for run in runs), key=lambda cost: cost.seconds))

    def _enter(self, bench, entrant, **extra):
        arguments = entrant.library.lower(), self.job, self.folder, bench.threads, json.dumps(entrant.settings | extra)
        if bench.quick:
            sys.path[:0] = {str(_ENTRANTS)} - set(sys.path)
            whole = bench.call(importlib.import_module("enter").enter, *arguments)[1]
        else:
            whole = bench.process(_python(bench, entrant), _ENTRANTS / "enter.py", *arguments)
        with np.load(self.folder / "result.npz") as result:
            # The genetic algorithm's time is for one user.
            seconds = float(result["seconds"]) / entrant.settings.get("users", 1)
            return Result(entrant, seconds, whole, self.quality(result["answers"]))


def _python(bench, entrant):
    return bench.lenskit if entrant.library == "LensKit" else sys.executable


def _ratio(theirs, ours):
    return f"{theirs / ours:,.{1 if theirs < 100 * ours else 0}f}x"
