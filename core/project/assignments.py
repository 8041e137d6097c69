"""`KEY=VALUE` pairs, as `--set` takes them, applied to settings."""

from collections.abc import Iterable, Mapping
from typing import Any

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.project.document import Document
from tastebridge.core.stages.search_space import AXIS_KEYS

_FILE_KEYS = ("target", "data", "source", "titles", "links", "user_attributes", "item_attributes")


def parse_assignments(pairs: Iterable[str]) -> dict[str, Any]:
    values = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals or not key.strip():
            raise TastebridgeError(f"--set takes KEY=VALUE, such as latent_model.factors=64, not '{pair}'")
        if key.strip() in values:
            raise TastebridgeError(f"--set {key.strip()} was given more than once; write several values as [A, B]")
        structured = text.lstrip().startswith(("[", "{", '"', "'"))
        # Outside brackets, YAML's punctuation is ordinary text: `separator=::`.
        plain = not structured and not text.replace(".", "").replace("-", "").isalnum()
        values[key.strip()] = text if plain else Document.parse(text, f"--set {key}").content
    return values


def assigned(settings: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `settings` with each dotted key set. Shorter keys go first, so their order does not matter."""
    result: Any = settings
    for key in sorted(values, key=lambda key: key.count(".")):
        result = _with(result, "", key.split("."), values[key])
    return dict(result)


def _with(holder: Any, holder_key: str, path: list[str], value: Any) -> Any:
    if not path:
        return value
    if path[0] in AXIS_KEYS and not isinstance(holder, Mapping):  # `factors.grid=[10,20]` replaces `factors: 20`.
        holder = None
    if isinstance(holder, list):
        return [_with(entry, holder_key, path, value) for entry in holder]
    if not isinstance(holder, Mapping):
        # A bare value is short for the entry's main key: `mapper: mlp`, `target: music.csv`.
        holder = {} if holder is None else {"path" if holder_key in _FILE_KEYS else "name": holder}
    return {**holder, path[0]: _with(holder.get(path[0]), path[0], path[1:], value)}
