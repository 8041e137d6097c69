"""Real worker processes. Every address is 127.0.0.1."""

import logging
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import pytest
from distributed import LocalCluster
from helpers.cluster import LOOPBACK, wait_for
from helpers.experiments import COLD_RMSE, EMCDR, figures, fits, write_registry

from tastebridge.core import Table, TastebridgeError, Workers, recommend_on, run_experiment
from tastebridge.core.base.catalog import installed_catalog
from tastebridge.core.workflows.cluster import workers
from tastebridge.core.workflows.cluster.payload import Payload
from tastebridge.core.workflows.experiments.trials import Work

PROBE = {"method": "probe"}
NOTED = {"method": "emcdr", "latent_model": "noted"}


@pytest.fixture(params=["processes", "cluster"])
def elsewhere(request):
    return Workers(2) if request.param == "processes" else request.getfixturevalue("cluster")[0]


def test_workers_get_plugin_files_and_cached_factors(elsewhere):
    run_experiment(write_registry({"linear": NOTED}), "test", workers=elsewhere)
    project = write_registry({"mlp": NOTED | {"mapper": "mlp"}, "tuned": PROBE | {"shift": {"grid": [0, 1]}}})
    runs = run_experiment(project, "test", workers=elsewhere)
    assert len(fits("latent")) == 4
    assert os.getpid() not in {int(process) for _, process, _ in fits("probe")}
    assert figures(project, runs) == figures(project, run_experiment(project, "test", cache=False))


def test_shards_come_back_in_order(elsewhere, monkeypatch):
    monkeypatch.setattr("tastebridge.core.model.lists.ROWS_PER_BATCH", 21)
    project = write_registry({"probe": PROBE})
    model = project.fit("m", "data", "probe")
    users = ["stranger", *model.user_ids(None)[::-1]]
    tables = list(recommend_on(elsewhere, model, users, 3, deny=["t1"], catalog=project.catalog))
    assert len(tables) == 18
    assert Table.joined(tables) == model.recommend(users, 3, deny=["t1"])


def test_a_worker_with_other_code_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(Work, "code_versions", lambda work: ["other"])
    with pytest.raises(TastebridgeError, match="a worker's code differs"):
        run_experiment(write_registry({"probe": PROBE}), "test", workers=cluster[0])


def test_results_are_the_serial_ones_when_a_worker_is_ended_mid_run(cluster):
    project = write_registry({"paper": EMCDR, "slow": PROBE | {"does": "stall"}}, evaluator=COLD_RMSE | {"repeats": 4})
    serial = figures(project, run_experiment(project, "test", cache=False))
    Path("fits.log.stall").touch()
    with ThreadPoolExecutor(1) as pool:
        ending = pool.submit(lambda: cluster[1][int(wait_for(Path("fits.log.stalled")))].kill())
        runs = run_experiment(project, "test", workers=cluster[0])
        ending.result()
    assert sum(process.poll() is None for process in cluster[1].values()) == 1
    assert figures(project, runs) == serial


def test_a_trial_that_ends_its_process_fails_alone(cli):
    project = write_registry({"fatal": PROBE | {"does": "die"}}, evaluator=COLD_RMSE | {"repeats": 1})
    assert "run 1 (fatal) failed: its worker process died" in cli.error("run", "--workers", 2)
    assert [run.status for run in project.store.runs.all()] == ["failed", "done", "done"]


def test_a_job_that_ends_its_dask_worker_fails_alone():
    def double(payload, job):
        if job == 1:
            os._exit(1)
        time.sleep(0.3)  # Long enough to be under way when the worker dies.
        return payload.open() * job

    settings = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=0, host="127.0.0.1", silence_logs=logging.CRITICAL, **settings) as local,
        ThreadPoolExecutor(1) as pool,
    ):
        mapped = Workers(scheduler=local.scheduler_address).map(double, Payload(2, installed_catalog()), range(4))
        results = pool.submit(list, mapped)
        # One worker with several threads, so every death takes other jobs with it. It is restarted here because, on
        # a busy machine, Dask's nanny can give up on a worker that dies soon after it starts.
        command = ["-m", "distributed.cli.dask_worker", local.scheduler_address, "--nthreads", "3", "--no-nanny"]
        while not results.done():
            with subprocess.Popen([sys.executable, *command, *LOOPBACK], stderr=subprocess.DEVNULL) as worker:
                while worker.poll() is None and not results.done():
                    time.sleep(0.05)
                worker.kill()
    assert results.result() == [(0, 0), (1, workers.Lost()), (2, 4), (3, 6)]


def test_an_absent_scheduler_is_a_message(cli, monkeypatch):
    monkeypatch.setattr(workers, "WAIT_SECONDS", 0.2)
    write_registry({"probe": PROBE})
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        assert f"cannot reach a Dask scheduler at {address}" in cli.error("run", "--scheduler", address)
        assert "either" in cli.error("run", "--scheduler", address, "--workers", 2)
