"""`serve --workers`: one port, one copy of the arrays, and one set of metrics."""

import os
import re
import time
from pathlib import Path

import httpx
import psutil
import pytest
from helpers import run_process, start_process

LISTS = "/deployments/music/recommendations?user=u50&n=50"
WRITER = {"Authorization": "Bearer may-write"}


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


@pytest.fixture
def server(project):
    environment = os.environ | {"TASTEBRIDGE_WRITE_TOKEN": "may-write"}
    with start_process("serve", "--port", 0, "--workers", 2, env=environment) as process:
        try:
            process.address = next(
                found[1] for line in process.stderr if (found := re.search(r"Ready at (\S+)/", line))
            )
            process.workers = psutil.Process(process.pid).children
            yield process
        finally:
            process.terminate()
            assert "Traceback" not in process.communicate(timeout=60)[1]


def from_each(server, path):
    """Each worker's answer, while the other is paused."""
    answers = []
    for paused in server.workers():
        paused.suspend()
        try:
            answers.append(httpx.get(server.address + path, timeout=60))
        finally:
            paused.resume()
    return answers


def mapped_by(worker):
    return {each.path for each in worker.memory_maps() if "tastebridge.db-mapped" in each.path}


def test_workers_share_arrays_events_versions_and_metrics(server, project):
    first, second = server.workers()
    assert mapped_by(first) == mapped_by(second) == {str(path) for path in Path.cwd().glob("*-mapped/*")} != set()

    wanted = project.load("music").recommend("u50", 50)["item"]
    for answer in from_each(server, LISTS):
        assert [row["item"] for row in answer.json()["items"]] == wanted
    for answer in from_each(server, "/metrics"):
        assert re.search(
            r'seconds_count\{deployment="music",route="recommend_to_user",status="200"\} 2\.0', answer.text
        )
        memory = float(re.search(r"\nprocess_resident_memory_bytes (\S+)", answer.text)[1])
        assert memory > 1.5 * first.memory_info().rss

    event = {"user": "u50", "item": wanted[0]}
    httpx.post(
        f"{server.address}/deployments/music/events", json={"events": [event]}, headers=WRITER
    ).raise_for_status()
    until(lambda: all(f'"{wanted[0]}"' not in answer.text for answer in from_each(server, LISTS)))

    before = mapped_by(first)
    httpx.post(f"{server.address}/forget", json={"users": ["u50"]}, headers=WRITER, timeout=60).raise_for_status()
    until(lambda: all('"warm"' not in answer.text for answer in from_each(server, LISTS)))
    assert not any(b'"u50"' in path.read_bytes() for path in Path().glob("*-mapped/*"))
    assert (mapped_by(first) & mapped_by(second)) - before


def test_a_dead_worker_is_replaced_and_none_outlives_a_killed_server(server):
    first, second = server.workers()
    first.kill()
    assert httpx.get(server.address + LISTS, timeout=60).status_code == 200
    (third,) = until(lambda: [worker for worker in server.workers() if worker not in (first, second)])
    server.kill()
    until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in (second, third)))


def test_a_fault_at_the_start_is_said_once(project):
    done = run_process("serve", "nothing", "--port", 0, "--workers", 2)
    assert done.returncode == 1 and done.stderr.count("unknown model 'nothing'") == 1 and "Traceback" not in done.stderr
