"""Keeps a command's output from taking the place of one of its inputs."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.data_source import ADDRESS
from tastebridge.core.project.project import Project


def refuse_overwriting(output: Path | None, given: Iterable[Path | None], project: Project, name: str) -> None:
    """Inputs are the `given` files, the store, and the files of the stored model `name` and of the registry."""
    if output is None or not (output := output.expanduser()).exists():
        return
    settings = [project.store.runs.get(project.store.models.find(name).run).config]
    with contextlib.suppress(TastebridgeError):  # Using a stored model does not need a valid registry.
        sections = (project.registry.datasets, project.registry.deployments, project.registry.experiments)
        settings += [spec.model_dump(mode="json") for section in sections for spec in section.values()]
    for path in (*filter(None, given), project.store.database.path, *_paths_in(settings)):
        path = Path("/dev/stdin") if str(path) == "-" else path.expanduser()
        if not path.exists() and (address := ADDRESS.fullmatch(str(path))):  # Such as sqlite:shop.db#ratings.
            path = Path(address[2].rsplit("#", 1)[0])
        for file in path.rglob("*") if path.is_dir() else [path]:
            if file.exists() and file.samefile(output):
                raise TastebridgeError(f"{output} is an input, and would be lost: give --output another name")


def _paths_in(settings: object) -> Iterator[Path]:
    if isinstance(settings, dict):
        if isinstance(settings.get("path"), str):
            yield Path(settings["path"])
        settings = list(settings.values())
    if isinstance(settings, list):
        for entry in settings:
            yield from _paths_in(entry)
