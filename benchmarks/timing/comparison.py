"""One job, done by Tastebridge and by each peer in turn."""

import importlib
import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from timing.bench import Cost, duration, note
from timing.search import Search

OURS = "Tastebridge"
_LONG_SECONDS = 10
_IMPLEMENTATIONS = Path(__file__).parents[1] / "implementations"


@dataclass(frozen=True)
class Implementation:
    library: str
    settings: dict = field(default_factory=dict)
    search: Search | None = None
    """Further settings, which are chosen on the validation data."""

    def __str__(self):
        return ", ".join([self.library, *(f"{key} {value}" for key, value in self.settings.items())])


@dataclass(frozen=True)
class Result:
    seconds: float
    whole: Cost
    quality: float


@dataclass(frozen=True)
class Comparison:
    job: str
    folder: Path
    metric: str
    quality: Callable
    """From an implementation's answers to the metric."""
    validation: Callable[[], "Comparison"] | None = None
    """Gives the same job on a split of the training rows alone. Only peers with a `search` need it."""
    data: str = ""
    """The name of the data, under which the searches are recorded."""
    timings: int = 3
    """How often each implementation is timed, ours and the peers alike."""

    def rows(self, bench, implementations):
        """Ratios are against the first implementation, which is ours with its defaults.

        A time is the shortest of the `timings`, and a quality their median, since peers' threads race.
        """
        runnable = [self.tuned(bench, each) for each in implementations if self._can_run(bench, each)]
        # They take turns, so that a busy moment does not fall on one of them.
        turns = [[self._timing(bench, each) for each in runnable] for _ in range(1 if bench.quick else self.timings)]
        results = [_summary(timings) for timings in zip(*turns, strict=True)]
        for implementation, result in zip(runnable, results, strict=True):
            ours, is_peer = results[0], implementation.library != OURS
            caveat = ", at better quality" if self._sign * result.quality > self._sign * ours.quality else ""
            yield {
                "Implementation": implementation,
                self.metric: f"{result.quality:.4f}",
                "Time": duration(result.seconds),
                "Ratio": _ratio(result.seconds, ours.seconds) + caveat if is_peer else "",
                "Whole process": result.whole,
                "Whole ratio": _ratio(result.whole.seconds, ours.whole.seconds) + caveat if is_peer else "",
            }

    def tuned(self, bench, implementation):
        """The implementation with the settings that its search chooses."""
        if implementation.search is None:
            return implementation

        def given(settings):
            return Implementation(implementation.library, implementation.settings | settings)

        def validation_quality(settings):
            return self.validation()._run(bench, given(settings)).quality

        name = f"{self.job} on {self.data}: {self.metric} of {implementation}"
        return given(implementation.search.chosen(name, validation_quality, self._sign))

    @property
    def _sign(self):
        """1 if a higher figure is better, or else -1."""
        return -1 if "RMSE" in self.metric else 1

    def _can_run(self, bench, implementation):
        if implementation.library == OURS or bench.quick or not bench.wants(implementation.library):
            return implementation.library == OURS
        probe = f"from importlib.util import find_spec; exit(not find_spec('{implementation.library.lower()}'))"
        if missing := subprocess.run([_python(bench, implementation), "-c", probe]).returncode:
            note(f"{implementation.library} is not installed, and is skipped")
        return not missing

    def _timing(self, bench, implementation):
        """One time for the job and one for the whole process.

        The job's time comes from a process that has rehearsed it, so only the whole process pays for first calls.
        A peer's long job needs no rehearsal, since its imports load its compiled code.
        """
        result = self._run(bench, implementation)
        if bench.quick or (implementation.library != OURS and result.whole.seconds > _LONG_SECONDS):
            return result
        return replace(result, seconds=self._run(bench, implementation, rehearsals=1).seconds)

    def _run(self, bench, implementation, rehearsals=0):
        settings = json.dumps(implementation.settings)
        arguments = implementation.library.lower(), self.job, self.folder, bench.threads, settings, rehearsals
        if bench.quick:
            sys.path[:0] = {str(_IMPLEMENTATIONS)} - set(sys.path)
            whole = bench.call(importlib.import_module("run_job").run, *arguments)[1]
        else:
            whole = bench.process(_python(bench, implementation), _IMPLEMENTATIONS / "run_job.py", *arguments)
        with np.load(self.folder / "result.npz") as result:
            # The genetic algorithm's time is for one user.
            seconds = float(result["seconds"]) / implementation.settings.get("users", 1)
            return Result(seconds, whole, self.quality(result["answers"]))


def _summary(timings):
    whole = min((timing.whole for timing in timings), key=lambda cost: cost.seconds)
    quality = float(np.median([timing.quality for timing in timings]))
    return Result(min(timing.seconds for timing in timings), whole, quality)


def _python(bench, implementation):
    return bench.lenskit if implementation.library == "LensKit" else sys.executable


def _ratio(theirs, ours):
    ratio = theirs / ours
    return f"{ratio:,.{2 if ratio < 1 else 1 if ratio < 100 else 0}f}x"
