"""Input past a stated limit is refused within a cap on memory and processor time."""

import gzip
from functools import partial
from pathlib import Path

import pytest
from helpers import cross_domain, write_csv
from helpers.children import Child, limit_resources

FIT = ["fit", "m", "--target", "given", "--method", "bias", "--threads", 1]
DATASET = "datasets: {d: {source: source.csv, target: target.csv}}\n"
RUN = ["run", "--registry", "given"]


def laughs():
    levels = [f"l{level}: &l{level} [{', '.join([f'*l{level - 1}'] * 10)}]" for level in range(1, 12)]
    return "\n".join(["l0: &l0 [x]", *levels])


def experiment(model="{method: bias}", settings=""):
    return f"{DATASET}models: {{m: {model}}}\nexperiments: {{e: {{dataset: d, models: m, {settings}}}}}"


GRID = f"{{grid: {list(range(1, 101))}}}"
HUNDRED_FRACTIONS = [round(0.1 + step / 200, 3) for step in range(100)]
CASES = {
    "registry size": (RUN, lambda: "# padding\n" * 200_000, "limit of 1,000,000 bytes"),
    "registry nesting": (RUN, lambda: "models: " + "[" * 900_000, "32 levels"),
    "registry aliases": (RUN, laughs, "200,000 values"),
    "registry cycle": (RUN, lambda: "models: &loop {again: *loop}", "32 levels"),
    "a long number, aliased": (RUN, lambda: f"a: &a {'9' * 300_000}\nb: [{'*a,' * 20_000}]", "characters"),
    "line length": (FIT, lambda: "user,item\na," + "x" * 5_000_000, "line 2 is longer than the limit"),
    "columns": (FIT, lambda: ("a," * 5000 + "a\n") * 3, "the limit is 1,000"),
    "unpacked size": (FIT, lambda: gzip.compress(b"u,i,1\n" * 1_000_000) * 2000, "times its own size"),
    "factors": (RUN, lambda: experiment("{method: mf, factors: 1000000}"), "less than or equal to 1024"),
    "repeats": (RUN, lambda: experiment(settings="evaluator: {repeats: 1000000000}"), "less than or equal to 1000"),
    "trials": (
        RUN,
        lambda: experiment(settings=f"evaluator: {{repeats: 1000, fractions: {HUNDRED_FRACTIONS}}}"),
        "100,000",
    ),
    "grid": (
        RUN,
        lambda: experiment(f"{{method: mf, factors: {GRID}, epochs: {GRID}, prior: {GRID}, bias_prior: {GRID}}}"),
        "1,000",
    ),
}


def refusal(command):
    status, output = Child(command, trouble=partial(limit_resources, 1 << 30, 20)).finish()
    assert status == 1, output
    assert "Traceback" not in output
    assert len(output) < 2000
    return output


@pytest.mark.parametrize(("command", "content", "message"), CASES.values(), ids=CASES)
def test_past_a_limit(cli, command, content, message):
    cross_domain(30, 10, cold=5).write()
    given = content()
    Path("given").write_bytes(given.encode() if isinstance(given, str) else given)
    assert message in refusal(command)
    assert cli.rows("runs") == []


@pytest.mark.parametrize("method", ["mf", "bpr"])
def test_a_job_too_large_for_memory_is_refused_with_an_estimate(method):
    write_csv("given", [(row, row, row % 5) for row in range(150_000)])
    assert "GB is free" in refusal(
        ["fit", "m", "--target", "given", "--threads", 1, "--method", method, "--set", "factors=1024"]
    )
