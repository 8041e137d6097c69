from pathlib import Path

import pytest

from tastebridge.core import Project, TastebridgeError
from tastebridge.core.project.assignments import assigned, parse_assignments
from tastebridge.core.project.document import Document

GOOD = """\
datasets:
  Café:
    target: {path: music.csv, columns: {user: uid}}
models:
  paper:
    method: emcdr
    latent_model: {name: mf, factors: 20}
experiments:
  first: {dataset: Café, models: [paper, bias]}
"""


def registry(content):
    Path("registry.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
    return Project().registry


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("models:\n", "modles:\n", "line 4: modles: unknown key 'modles'; did you mean 'models'?"),
        (
            "factors",
            "factor",
            "line 7: models.paper.latent_model.factor: unknown key 'factor'; did you mean 'factors'?",
        ),
        ("emcdr", "EMCDR", "line 6: models.paper.method: unknown method 'EMCDR'; did you mean 'emcdr'?"),
        ("name: mf", "name: svd", "line 7: models.paper.latent_model.name: unknown latent model 'svd'; choose from"),
        ("user:", "usr:", "line 3: datasets.Café.target.columns.usr: unknown role 'usr'; did you mean 'user'?"),
        (
            "dataset: Café",
            "dataset: CAFE",
            "line 9: experiments.first.dataset: unknown dataset 'CAFE'; did you mean 'Café'",
        ),
        ("[paper,", "[papre,", "line 9: experiments.first.models.0: unknown model 'papre'; did you mean 'paper'?"),
        ("20", "many", "line 7: models.paper.latent_model.factors: Input should be a valid integer"),
        ("20", "0", "greater than or equal to 1, not 0"),
        ("factors: 20", "prior: .nan", "line 7: models.paper.latent_model.prior"),
        ("experiments:", "models:", "line 8: the key 'models' is repeated"),
        ("    method", "\tmethod", "Line 6 has a tab"),
        ("method: ", "method:\xa0", "Line 6 has a no-break space"),
        ("bias]", "bias", "is not valid YAML"),
        ("music.csv", r'"C:\\data\0.csv"', "each backslash doubled"),
        (GOOD, "- a list", "line 1: Input should be a valid dictionary"),
        (GOOD, "just text", "line 1: Input should be a valid dictionary"),
    ],
)
def test_a_mistake_is_named_with_its_place(right, wrong, message):
    with pytest.raises(TastebridgeError) as error:
        registry(GOOD.replace(right, wrong))
    assert str(error.value).startswith("registry.yaml")
    assert message in str(error.value)


def test_many_mistakes_are_cut_short():
    with pytest.raises(TastebridgeError, match=r"\nand 80 more$"):
        registry("models:\n" + "".join(f"  m{number}: nothing\n" for number in range(100)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_registry_saved_on_windows(encoding):
    assert list(registry(GOOD.replace("\n", "\r\n").encode(encoding)).datasets) == ["Café"]


def test_yaml_does_not_retype_what_was_written():
    read = registry(
        "datasets:\n  007: {target: {path: 1.10, columns: {user: no, item: 2}, grades: {yes: 1, 010: 2}}}\n"
        "models:\n  m: {method: mf, learning_rate: 1e-2, biases: no}\nexperiments:\n"
    )
    target, config = read.datasets["007"].target, read.models["m"].config
    assert (target.path, target.columns) == (Path("1.10"), {"user": "no", "item": 2})
    assert (target.grades, config.learning_rate, config.biases) == ({"yes": 1, "010": 2}, 0.01, False)


def test_anchors_merge_and_tags_run_nothing():
    text = "a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}\nc: !!python/object/apply:os.getcwd []"
    assert Document.parse(text, "").content == {"a": {"x": 1, "y": 2}, "b": {"x": 1, "y": 3}, "c": []}


def test_paths_lie_beside_the_registry(monkeypatch):
    Path("elsewhere").mkdir()
    Path("elsewhere/r.yaml").write_text("store: runs.db\ndatasets: {d: {target: ~$music.xlsx, source: ~/books.csv}}")
    project = Project("elsewhere/r.yaml")
    dataset = project.registry.datasets["d"]
    assert (dataset.target.path, dataset.source[0].path) == (Path("elsewhere/~$music.xlsx"), Path.home() / "books.csv")
    assert project.store.database.path == Path("elsewhere/runs.db")
    monkeypatch.setenv("TASTEBRIDGE_STORE", "variable.db")
    assert Project("elsewhere/r.yaml").store.database.path == Path("variable.db")
    assert Project("elsewhere/r.yaml", "option.db").store.database.path == Path("option.db")


def test_a_missing_registry_is_named():
    with pytest.raises(TastebridgeError, match=r"cannot read the registry gone\.yaml"):
        _ = Project("gone.yaml").registry


def test_assignments_use_the_registrys_keys_in_any_order():
    values = parse_assignments(["latent_model.factors=64", "latent_model=bpr", "target.separator=::", "k=[1, 5]"])
    assert assigned({"target": "t.dat"}, values) == {
        "target": {"path": "t.dat", "separator": "::"},
        "latent_model": {"name": "bpr", "factors": 64},
        "k": [1, 5],
    }
