from pathlib import Path

import pytest
import yaml
from helpers import cross_domain

SMALL = {"method": "emcdr", "latent_model": {"name": "mf", "factors": 2}}


@pytest.fixture
def describe():
    """Write a registry whose deployment `music` has these keys."""

    def describe(planted=None, models=None, plugins=None, **keys):
        (planted or cross_domain()).write()
        registry = {
            "plugins": plugins,
            "datasets": {"shop": {"source": "source.csv", "target": "target.csv"}},
            "models": {"small": SMALL, **(models or {})},
            "deployments": {"music": {"dataset": "shop", "model": "small", **keys}},
        }
        Path("registry.yaml").write_text(yaml.safe_dump(registry))

    return describe
