"""A model as one file: a NumPy archive of a JSON header, the packed model, and a checksum over both."""

import json
import logging
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from tastebridge.core.engine.project import Project, unpack_model
from tastebridge.core.engine.references import Seed
from tastebridge.core.errors import TastebridgeError, describe
from tastebridge.core.memory import require_memory
from tastebridge.core.packing import Packed
from tastebridge.core.saving import whole_file
from tastebridge.core.store.models import DEPLOY, Version
from tastebridge.core.store.runs import Run

FORMAT = 1
MAX_ARRAYS = 10_000
_LEADING = ("checksum", "header", "manifest")
log = logging.getLogger("tastebridge")


class _Need(BaseModel, defer_build=True):
    stage: str
    name: str
    origin: str


class _Header(BaseModel, defer_build=True):
    name: str
    deployment: bool
    needs: list[_Need]
    model: str
    config: dict[str, Any]
    seed: Seed
    data_hash: str
    versions: dict[str, str]


def export_model(project: Project, name: str, path: str | os.PathLike[str]) -> None:
    """Write a stored model, such as `music` or `music@2`, to a file."""
    if Path(path).exists() and project.store.database.path.exists() and project.store.database.path.samefile(path):
        raise TastebridgeError(f"{path} is the store itself: name another file")
    version, packed = project.store.models.read(name)
    catalog = project.catalog.copy()
    unpack_model(packed, catalog)
    needs = [
        {"stage": stage, "name": key, "origin": catalog.entries[stage, key].origin.name}
        for stage, key in sorted(catalog.found)
    ]
    run = project.store.runs.get(version.run)
    header = _Header.model_validate(vars(run) | {"deployment": version.kind == DEPLOY, "needs": needs})
    text = json.dumps({"format": FORMAT, **header.model_dump()}).encode()
    body = Packed(text, packed.parts())
    parts = [np.frombuffer(part, np.uint8) for part in (body.digest().encode(), text)] + body.arrays
    with whole_file(path) as draft, draft.open("wb") as file:
        members: dict[str, Any] = dict(zip(_member_names(len(parts)), parts, strict=True))
        np.savez(file, **members)
    log.info(f"Wrote {version.reference} to {path}.")


def import_model(project: Project, path: str | os.PathLike[str], name: str | None = None) -> Version:
    """Store a file's model as the current version of `name`; by default of the name that it had."""
    header, packed = _read(Path(path))
    if missing := [need for need in header.needs if (need.stage, need.name) not in project.catalog.entries]:
        listed = ", ".join(f"the {need.stage} '{need.name}' from {need.origin}" for need in missing)
        raise TastebridgeError(f"{path} needs {listed}, which no loaded plugin provides")
    try:
        unpack_model(packed, project.catalog)
    except Exception as error:
        raise TastebridgeError(f"{path} holds no model that can be used here: {describe(error)}") from error
    name = header.name if name is None else name
    kind = DEPLOY if header.deployment else "import"
    project.store.models.check_name(name, kind)
    run = Run(kind, name, header.model, header.config, header.seed, header.data_hash, header.versions)
    with project.store.runs.recording([run]) as (run_id,):
        stored = project.store.models.add(name, packed, run_id, {})
    project.report_stored(stored)
    return stored


def _member_names(count: int) -> list[str]:
    return [*_LEADING, *map(str, range(count - len(_LEADING)))]


def _read(path: Path) -> tuple[_Header, Packed]:
    try:
        size = path.stat().st_size
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            # Export never compresses, so a file's contents cannot outgrow it.
            if len(members) > MAX_ARRAYS or sum(member.file_size for member in members) > size:
                raise TastebridgeError(f"{path} is compressed or has over {MAX_ARRAYS:,} parts, unlike an export")
            require_memory(size, f"importing {path}", "use a larger machine")
            parts = []
            for name in _member_names(len(members)):
                with archive.open(f"{name}.npy") as member:
                    parts.append(np.lib.format.read_array(member, allow_pickle=False))
        checksum, text = (part.tobytes() for part in parts[:2])
        if Packed(text, parts[2:]).digest().encode() != checksum:
            raise TastebridgeError(f"{path} is damaged: it does not match its checksum")
        fields = json.loads(text)
        if fields["format"] > FORMAT:
            raise TastebridgeError(f"{path} is from a newer Tastebridge (format {fields['format']}): upgrade first")
        return _Header.model_validate(fields), Packed.of_parts(parts[2:])
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise TastebridgeError(f"cannot read {path}: {error.strerror}") from None
    except TastebridgeError:
        raise
    except Exception as error:  # A damaged archive can fail in any of zipfile's, numpy's or json's ways.
        raise TastebridgeError(f"{path} is damaged, or was not written by `tastebridge export`") from error
