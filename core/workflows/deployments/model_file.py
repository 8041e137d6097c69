"""A model as one file: a NumPy archive of a JSON header, the packed model, and a checksum over both."""

import json
import logging
import os
import zipfile
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from tastebridge.core.base.errors import TastebridgeError, describe
from tastebridge.core.base.memory import require_memory
from tastebridge.core.base.packing import Packed
from tastebridge.core.base.plurals import agreeing, counted
from tastebridge.core.data.saving import whole_file
from tastebridge.core.model.filters import Filters
from tastebridge.core.project.forgetting import revised
from tastebridge.core.project.probes import check_probe
from tastebridge.core.project.project import Project
from tastebridge.core.project.references import Seed
from tastebridge.core.project.stored_model import unpack_model
from tastebridge.core.store.format_2 import filters_of_masks, offered_items
from tastebridge.core.store.models import DEPLOY, Version
from tastebridge.core.store.runs import Run
from tastebridge.core.workflows.deployments.filtering import merged_on_import, require_some_item

FORMAT = 2
MAX_ARRAYS = 10_000
_LEADING = ("checksum", "header", "manifest")
_Lists = dict[Literal["allow", "deny"], list[str] | None]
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
    filters: _Lists | None = None
    """None in format 1, where the model holds them as a mask."""
    domain_filters: dict[str, _Lists] = {}
    probe: dict[str, Any] | None = None


def export_model(project: Project, name: str, path: str | os.PathLike[str]) -> None:
    """Write a stored model, such as `music` or `music@2`, to a file."""
    if Path(path).exists() and project.store.database.path.exists() and project.store.database.path.samefile(path):
        raise TastebridgeError(f"{path} is the store itself: name another file")
    if not _may_replace(Path(path).expanduser()):
        raise TastebridgeError(f"{path} exists and is no model file, so it would be lost: name another file")
    stored = project.store.models.read(name)
    version, packed = stored.version, stored.packed
    catalog = project.catalog.copy()
    unpack_model(packed, catalog)
    needs = [
        {"stage": stage, "name": key, "origin": catalog.entries[stage, key].origin.name}
        for stage, key in sorted(catalog.found)
    ]
    run = project.store.runs.get(version.run)
    extras = {
        "deployment": version.filters_digest is not None,
        "filters": _lists(stored.filters),
        "domain_filters": {domain: _lists(own) for domain, own in (stored.filters.domains or {}).items()},
        "probe": stored.probe,
    }
    header = _Header.model_validate(vars(run) | extras | {"needs": needs})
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
        model = unpack_model(packed, project.catalog)
        check_probe(model, header.probe, project.catalog, "it")
        if header.filters is None:
            filters = filters_of_masks([offered_items(packed)])
        else:
            filters = Filters(header.filters["allow"], header.filters["deny"])
        for domain, lists in header.domain_filters.items():
            filters = filters.with_lists(domain, lists["allow"], lists["deny"])
    except Exception as error:
        raise TastebridgeError(f"{path} holds no model that can be used here: {describe(error)}") from error
    name = header.name if name is None else name
    kind = DEPLOY if header.deployment else "import"
    project.store.models.check_name(name, kind)
    run = Run(kind, name, header.model, header.config, header.seed, header.data_hash, header.versions)

    def change(stored: Filters) -> Filters:
        merged = merged_on_import(stored, filters)
        require_some_item(run.name, merged, {domain: each.labels.items for domain, each in model.targets.items()})
        return merged

    with project.store.runs.recording([run]) as (run_id,):
        without = partial(revised, model, header.probe, project.catalog)
        stored = project.store.models.add(name, packed, run_id, {}, header.probe, change, without=without)
    project.report_stored(stored)
    now = project.store.models.filters(name)
    denials = ((now.lists_of(domain).deny, filters.lists_of(domain).deny) for domain in now.scopes)
    if kept := [item for ours, theirs in denials for item in set(ours or ()) - set(theirs or ())]:
        stay = f"{counted(len(kept), 'items')} that the file does not deny {agreeing(len(kept), 'stays', 'stay')}"
        log.info(f"{stay} denied, such as {min(kept)!r:.60}.")
    return stored


def _lists(filters: Filters) -> _Lists:
    return {"allow": filters.allow, "deny": filters.deny}


def _may_replace(path: Path) -> bool:
    """Only an earlier export, or a file with nothing in it. What is no ordinary file is refused on writing."""
    if not path.is_file() or path.stat().st_size == 0:
        return True
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()[: len(_LEADING)] == [f"{name}.npy" for name in _LEADING]
    except (zipfile.BadZipFile, OSError):
        return False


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
