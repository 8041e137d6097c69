"""A registry with one experiment on generated data, and plugins that let a test watch or upset it."""

from pathlib import Path

import yaml

from helpers.generated import cross_domain
from tastebridge.core import Project

SMALL_MF = {"name": "mf", "factors": 4}
EMCDR = {"method": "emcdr", "latent_model": SMALL_MF}
SMALL_AUTO = {"method": "auto", "joint": {"factors": 2, "sweeps": 10}}
COLD_RMSE = {"name": "cold-start", "repeats": 2, "metrics": "rmse"}
PROBES = """
import contextlib
import logging
import os
import time
from pathlib import Path

import numpy as np

from tastebridge.core import Config
from tastebridge.core import FactorMethod
from tastebridge.core import Factors
from tastebridge.core import FilePath
from tastebridge.core import LatentModel
from tastebridge.core import Mapper
from tastebridge.core.scoring import fit_biases
from tastebridge.core import hookimpl


def note(line):
    with open(LOG, "a") as file:
        print(line, file=file)


class Noted(LatentModel):
    name, predicts_ratings = "noted", True

    def fit(self, ratings, context):
        note("latent")
        self.factors = fit_biases(ratings).as_factors()


class Private(Mapper):
    name = "private"

    def fit(self, source, target, context):
        self._mean = target.mean(axis=0)

    def map(self, source):
        return np.tile(self._mean, (len(source), 1))


class ProbeConfig(Config):
    shift: float = 0
    steps: int = 1
    file: FilePath | None = None
    does: str = ""


class Probe(FactorMethod):
    name = "probe"
    config: ProbeConfig

    def fit(self, data, context):
        note(f"probe {os.getpid()} {len(data.target)}")
        fits = Path(LOG).read_text().count("probe")
        if self.config.does == "fail":
            raise RuntimeError("planted")
        if self.config.does == "die":
            os._exit(1)
        if self.config.does == "interrupt" and fits == 3:
            raise KeyboardInterrupt
        if self.config.does == "stall":
            with contextlib.suppress(FileNotFoundError):  # Of two workers, only one can delete it.
                Path(LOG + ".stall").unlink()
                Path(LOG + ".stalled").write_text(str(os.getpid()))
                time.sleep(120)
        if self.config.does == "warn":
            logging.getLogger("tastebridge").warning("planted warning")
        shift = self.config.shift + (float(self.config.file.read_text()) if self.config.file else 0)
        shift += 0.3 * (self.config.steps - 1)
        if self.config.does == "vary":
            shift += context.rng().uniform(0, 1.5)
        biases = fit_biases(data.target)
        self.factors = Factors.of_biases(biases.users, biases.items, biases.mean + shift)


@hookimpl
def tastebridge_latent_models():
    return [Noted]


@hookimpl
def tastebridge_mappers():
    return [Private]


@hookimpl
def tastebridge_methods():
    return [Probe]
"""


def write_registry(models, *, planted=None, dataset=None, top=None, name="test", **experiment):
    """Write the current folder's registry, data and probes, and give the project."""
    if dataset is None:
        planted = planted or cross_domain(cold=0)
        planted.write()
        dataset = {"source": "source.csv", "target": "target.csv", "shared": planted.shared}
    Path("probes.py").write_text(f"LOG = {str(Path('fits.log').absolute())!r}\n{PROBES}")
    content = {
        "plugins": {"files": ["probes.py"]},
        "datasets": {"data": dataset},
        "models": models,
        "experiments": {name: {"dataset": "data", "models": list(models), "evaluator": COLD_RMSE} | experiment},
    }
    Path("registry.yaml").write_text(yaml.safe_dump(content | (top or {}), sort_keys=False))
    return Project(threads=1)


def fits(kind):
    """The lines that the probes have noted: `latent`, or `probe PROCESS ROWS`."""
    lines = Path("fits.log").read_text().splitlines() if Path("fits.log").exists() else []
    return [line.split() for line in lines if line.startswith(kind)]


def figures(project, runs):
    return {run.model: [trial.metrics for trial in project.store.runs.trials(run.id)] for run in runs}
