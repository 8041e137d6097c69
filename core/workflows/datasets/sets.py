"""Lists the public datasets, and gets their files from the network or from a folder, checked byte for byte."""

import logging
import shutil
from collections.abc import Iterator
from pathlib import Path

import yaml

from tastebridge.core.base.config import Config
from tastebridge.core.base.errors import TastebridgeError, describe, import_extra
from tastebridge.core.base.table import Table
from tastebridge.core.project.registry import entry

HOST = "https://raw.githubusercontent.com"
LISTING = Path(__file__).with_name("sets.yaml")
TIMEOUT_SECONDS = 30


class PublicFile(Config):
    path: str
    sha256: str


class PublicSet(Config):
    content: str
    credit: str
    terms: str
    repository: str
    commit: str
    files: dict[str, PublicFile]


def public_sets() -> dict[str, PublicSet]:
    return {name: PublicSet(**fields) for name, fields in yaml.safe_load(LISTING.read_bytes()).items()}


def public_table() -> Table:
    shown = {"content", "credit", "terms", "repository"}
    return Table.of({"name": name, **listed.model_dump(include=shown)} for name, listed in public_sets().items())


def get_public(names: list[str], folder: Path, *, local: Path | None = None, host: str | None = None) -> Table:
    """Put each set in a folder of its name, from `local`, which is laid out the same, or else from `host`."""
    sets = public_sets()
    chosen = {name: entry(sets, "dataset", name) for name in names or sets}
    return Table.of(row for name, listed in chosen.items() for row in _get(name, listed, folder, local, host or HOST))


def _get(name: str, listed: PublicSet, folder: Path, local: Path | None, host: str) -> Iterator[dict[str, str]]:
    pooch = import_extra("pooch", "datasets")
    pooch.get_logger().setLevel(logging.WARNING)
    logging.getLogger("tastebridge").info(f"{name}. Credit: {listed.credit}. Terms: {listed.terms}.")
    for file, pinned in listed.files.items():
        path = folder / name / file
        if path.exists():
            # pooch would replace it, and it may be the user's own.
            if pooch.file_hash(path) != pinned.sha256:
                raise TastebridgeError(f"{path} exists and is not the published file: move it away first")
            yield {"dataset": name, "file": str(path), "status": "present"}
            continue
        address = f"{host.rstrip('/')}/{listed.repository}/{listed.commit}/{pinned.path}"
        origin = str(local / name / file) if local else address
        fetch = _copy if local else pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
        try:
            pooch.retrieve(origin, f"sha256:{pinned.sha256}", path.name, path.parent.absolute(), downloader=fetch)
        except OSError as error:  # The errors of requests are among these.
            raise TastebridgeError(f"cannot get {origin}: {error.strerror or describe(error)}") from error
        except ValueError as error:
            raise TastebridgeError(f"{origin} is not the published file: its checksum differs") from error
        yield {"dataset": name, "file": str(path), "status": "copied" if local else "downloaded"}


def _copy(origin: str, destination: str, _: object) -> None:
    shutil.copyfile(origin, destination)
