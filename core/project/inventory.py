"""The catalog as a table."""

import json
import logging
from collections.abc import Container, Iterator, Mapping
from typing import Any, cast

from tastebridge.core.base.catalog import COMMAND, Catalog, name_clash
from tastebridge.core.base.config import Config
from tastebridge.core.base.hooks import PROJECT
from tastebridge.core.base.table import Table


def plugin_table(catalog: Catalog, taken: Container[str] = ()) -> Table:
    """A row per component and command, with each setting's default. `taken` has the program's own commands."""
    rows = []
    for (stage, name), entry in sorted(catalog.entries.items()):
        if stage == COMMAND and name in taken:
            logging.getLogger("tastebridge").warning(name_clash(stage, name, entry.origin.name, PROJECT))
            continue
        settings = () if stage == COMMAND else _defaults(entry.provided.config_class(), {})
        rows.append(
            {
                "stage": stage,
                "name": name,
                "origin": entry.origin.name,
                "version": entry.origin.version,
                "settings": " ".join(settings),
            }
        )
    return Table.of(rows)


def _defaults(config: type[Config], preset: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """As `--set` would spell them. A required setting is its name alone."""
    for key, field in config.model_fields.items():
        default = preset.get(key, field.get_default(call_default_factory=True))
        if field.is_required() and key not in preset:
            yield prefix + key
        elif isinstance(default, Mapping | Config) and Config in getattr(field.annotation, "__mro__", ()):
            yield from _defaults(cast(type[Config], field.annotation), dict(default), f"{prefix}{key}.")
        elif field.repr:
            yield f"{prefix}{key}={_spelt(default)}"


def _spelt(default: object) -> str:
    return default if isinstance(default, str) else json.dumps(default, separators=(",", ":"), default=str)
