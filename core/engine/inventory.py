"""The catalog as a table."""

import json
import logging
from collections.abc import Container

from tastebridge.core.catalog import COMMAND, Catalog, name_clash
from tastebridge.core.hooks import PROJECT
from tastebridge.core.table import Table


def plugin_table(catalog: Catalog, taken: Container[str] = ()) -> Table:
    """A row per component and command, with each setting's default. `taken` has the program's own commands."""
    rows = []
    for (stage, name), entry in sorted(catalog.entries.items()):
        if stage == COMMAND and name in taken:
            logging.getLogger("tastebridge").warning(name_clash(stage, name, entry.origin.name, PROJECT))
            continue
        fields = {} if stage == COMMAND else entry.provided.config_class().model_fields
        settings = [
            key if field.is_required() else f"{key}={_spelt(field.get_default(call_default_factory=True))}"
            for key, field in fields.items()
        ]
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


def _spelt(default: object) -> str:
    return default if isinstance(default, str) else json.dumps(default, separators=(",", ":"), default=str)
