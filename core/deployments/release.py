"""Putting a deployment's new version to use, and listing its versions."""

from dataclasses import replace

from tastebridge.core.choice import Choice
from tastebridge.core.context import Context
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.ids import Ids, Labels
from tastebridge.core.deployments.gate import pass_gate
from tastebridge.core.engine.project import Project, train_model
from tastebridge.core.engine.registry import entry
from tastebridge.core.errors import TastebridgeError
from tastebridge.core.model import Model
from tastebridge.core.reading import TableFile, clean_id, read_ids
from tastebridge.core.stages.method import Method
from tastebridge.core.store.models import DEPLOY, deployed_names
from tastebridge.core.table import Table


def deploy(project: Project, name: str) -> Model:
    """Fit the registry's deployment `name` and make it the current version. A failure changes nothing in use."""
    spec = entry(project.registry.deployments, "deployment", name)

    def train(choice: Choice[Method], data: Dataset, labels: Labels, context: Context) -> Model:
        allow, deny = (_item_ids(listed, labels.items) for listed in (spec.allow, spec.deny))
        if not set(labels.items.names if allow is None else filter(labels.items.__contains__, allow)) - set(deny or ()):
            raise TastebridgeError(f"the filters of '{name}' leave none of its {len(labels.items):,} items")
        if spec.gate:
            pass_gate(project, spec.gate, choice, project.registry.datasets[spec.dataset], data, context.child("gate"))
        model = train_model(choice, data, labels, context)
        return model if allow is None and deny is None else replace(model, offered=model.allowed(allow, deny))

    return project.fit(name, spec.dataset, spec.model, seed=spec.seed, kind=DEPLOY, train=train)


def _item_ids(listed: tuple[str, ...] | TableFile | None, known: Ids) -> list[str] | None:
    if isinstance(listed, TableFile):
        return read_ids(listed, "item", known)
    return None if listed is None else [*map(clean_id, listed)]


def version_table(project: Project, name: str | None = None) -> Table:
    """A row per version of one stored model, or of every deployment."""
    versions = project.store.models.versions()
    names = deployed_names(versions) if name is None else {project.store.models.find(name).name}
    columns = ("name", "version", "current", "method", "run", "started")
    return Table({key: [getattr(version, key) for version in versions if version.name in names] for key in columns})
