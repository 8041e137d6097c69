import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from tastebridge.core import Project, TastebridgeError
from tastebridge.core.project.project import DEMO_REGISTRY

DATA = "datasets: {d: {target: t.csv}}\n"


@pytest.fixture(scope="module")
def validator(cli):
    schema = json.loads(cli("plugins", "schema", "--registry", DEMO_REGISTRY).stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def loads(text):
    Path("registry.yaml").write_text(text)
    try:
        return bool(Project().registry)
    except TastebridgeError:
        return False


@pytest.mark.parametrize(
    ("valid", "text"),
    [
        (True, DEMO_REGISTRY.read_text()),
        (True, "models:\nplugins: {disable: mappers}"),
        (True, "datasets: {d: {target: {path: t.csv, columns: {item: 7}, titles: n.csv}, source: [a.csv, b.csv]}}"),
        (True, "models: {m: bias, n: {method: emcdr, latent_model: {factors: 4}, mapper: {name: mlp}}}"),
        (True, "models: {m: {method: emcdr, mapper: {grid: [linear, mlp]}, tuning: {folds: 2}}}"),
        (True, "models: {m: {method: mf, factors: {search: [2, 64], log: true}}}"),
        (True, DATA + "experiments: {e: {dataset: d, models: bias, evaluator: {name: cold-start, fractions: 0.2}}}"),
        (True, DATA + "deployments: {a: {dataset: d, gate: true, deny: [7, x]}, b: {dataset: d, allow: f.csv}}"),
        (True, DATA + "deployments: {a: {dataset: d, gate: ave}, b: {dataset: d, gate: {evaluator: holdout}}}"),
        (False, "modles: {}"),
        (False, "models: {m: nonesuch}"),
        (False, "models: {m: {method: emcdr, mapper: nonesuch}}"),
        (False, "models: {m: {method: emcdr, mapper: {name: linear, epochs: 3}}}"),
        (False, "models: {m: {method: emcdr, latent_model: {name: mf, factors: -1}}}"),
        (False, "datasets: {d: {target: {columns: {item: 7}}}}"),
        (False, DATA + "deployments: {a: {dataset: d, gate: {margin: -1}}}"),
    ],
)
def test_the_schema_agrees_with_the_registry_reader(validator, valid, text):
    assert loads(text) == valid
    assert validator.is_valid(yaml.safe_load(text)) == valid


def test_the_schema_covers_a_plugins_settings(validator, cli):
    cli("plugins", "new", "mapper", "near")
    Path("registry.yaml").write_text("plugins: {files: tastebridge-near/tastebridge_near.py}")
    registry = {"models": {"m": {"method": "emcdr", "mapper": {"name": "near", "neighbours": 3}}}}
    jsonschema.validate(registry, json.loads(cli("plugins", "schema").stdout))
    assert not validator.is_valid(registry)
