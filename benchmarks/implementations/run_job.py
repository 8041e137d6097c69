"""Runs one library on one job, from files to answers, in a process that needs nothing but that library.

    python run_job.py LIBRARY JOB FOLDER THREADS SETTINGS REHEARSALS

A job's folder has train.csv and test.csv, whose ids are numbers from 0, so that peers need not number them.
A rehearsal does the whole job, from the files, before the run that counts.
"""

import contextlib
import importlib
import json
import sys
import time
from pathlib import Path

import numpy as np


class Job:
    single_lists = 500

    def __init__(self, folder, threads):
        self.folder, self.threads, self.seconds = Path(folder), int(threads), None

    def frame(self, name):
        import pandas as pd

        return pd.read_csv(self.folder / f"{name}.csv", engine="pyarrow")

    def users(self):
        """Those who are to get lists."""
        return json.loads((self.folder / "users.json").read_text())

    def matrix(self, *names):
        """The ratings of these files as one sparse matrix."""
        import pandas as pd
        from scipy.sparse import coo_matrix

        rows = pd.concat(map(self.frame, names))
        return coo_matrix((rows["rating"].to_numpy(np.float32), (rows["user"], rows["item"])))

    @contextlib.contextmanager
    def timed(self):
        """Around the part that the comparison is about."""
        started = time.perf_counter()
        yield
        self.seconds = time.perf_counter() - started

    def predictions(self, mean, user_biases, item_biases, user_factors, item_factors):
        """For the test pairs, by numpy, which is faster than any peer's own call."""
        test = self.frame("test")
        users, items = test["user"].to_numpy(), test["item"].to_numpy()
        products = np.einsum("ij,ij->i", user_factors[users], item_factors[items])
        return mean + user_biases[users] + item_biases[items] + products


def run(library, name, folder, threads, settings, rehearsals):
    job, work = Job(folder, threads), getattr(importlib.import_module(f"with_{library}"), name)
    for _ in range(int(rehearsals) + 1):
        answers = work(job, **json.loads(settings))
    np.savez(job.folder / "result.npz", answers=answers, seconds=job.seconds)


if __name__ == "__main__":
    run(*sys.argv[1:])
