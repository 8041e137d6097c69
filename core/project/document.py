"""YAML as plain values that remember their lines.

A scalar becomes a number or a boolean only if that loses nothing, so `007` and `no` stay text for a field that wants
text, and pydantic converts them (and `1e-2`) for a field that does not.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from tastebridge.core.base.config import Place
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.reading.source import encoding_of

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 200_000
MAX_CHARACTERS = 10 * MAX_BYTES
"""This and MAX_VALUES count an alias each time that it is used."""


@dataclass(frozen=True)
class Document:
    origin: str
    content: Any
    lines: dict[Place, int]

    @classmethod
    def read(cls, path: Path) -> "Document":
        try:
            with path.open("rb") as file:
                raw = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise TastebridgeError(f"cannot read the registry {path}: {error.strerror}") from None
        if len(raw) > MAX_BYTES:
            raise TastebridgeError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes for a registry")
        if (encoding := encoding_of(raw)) is None:
            raise TastebridgeError(f"{path} is not text in a known encoding: save it as UTF-8")
        return cls.parse(raw.decode(encoding), str(path))

    @classmethod
    def parse(cls, text: str, origin: str) -> "Document":
        lines: dict[Place, int] = {}
        characters = 0

        def refuse(node: yaml.Node, problem: str) -> TastebridgeError:
            return TastebridgeError(f"{origin}, line {node.start_mark.line + 1}: {problem}")

        def plain(node: yaml.Node, place: Place, named_at: yaml.Node) -> Any:
            nonlocal characters
            lines[place] = named_at.start_mark.line + 1
            if len(place) > MAX_DEPTH or len(lines) > MAX_VALUES:
                raise refuse(node, f"past the limit of {MAX_DEPTH} levels of nesting or {MAX_VALUES:,} values")
            characters += sum(len(each.value) for each in (node, named_at) if isinstance(each, yaml.ScalarNode))
            if characters > MAX_CHARACTERS:
                raise refuse(node, f"its aliases expand past the limit of {MAX_CHARACTERS:,} characters")
            if isinstance(node, yaml.ScalarNode):
                return _scalar(node)
            if isinstance(node, yaml.SequenceNode):
                return [plain(entry, (*place, index), entry) for index, entry in enumerate(node.value)]
            entries: dict[str, Any] = {}
            for key, value in node.value:
                if not isinstance(key, yaml.ScalarNode):
                    raise refuse(key, "a key must be plain text")
                if key.value in entries:
                    raise refuse(key, f"the key '{key.value}' is repeated")
                entries[key.value] = plain(value, (*place, key.value), key)
            merged = entries.pop("<<", [])
            for defaults in merged if isinstance(merged, list) else [merged]:
                if not isinstance(defaults, dict):
                    raise refuse(node, "'<<' merges only mappings")
                entries = defaults | entries
            return entries

        try:
            root = yaml.compose(text, yaml.SafeLoader)
        except RecursionError:
            raise TastebridgeError(f"{origin}: past the limit of {MAX_DEPTH} levels of nesting") from None
        except yaml.YAMLError as error:
            problem = f"{origin} is not valid YAML: {error}".replace('in "<unicode string>", ', "")
            raise TastebridgeError(problem + _unseen_cause(text)) from None
        return cls(origin, None if root is None else plain(root, (), root), lines)

    def locate(self, place: Place) -> str:
        """The file and line of the nearest enclosing entry that was written down."""
        while place and place not in self.lines:
            place = place[:-1]
        return f"{self.origin}, line {self.lines.get(place, 1)}: "


def _unseen_cause(text: str) -> str:
    if not (found := re.search(r"^ *\t|(^ *|[:-])\xa0", text, re.MULTILINE)):
        return ""
    line, kind = text.count("\n", 0, found.end()) + 1, "tab" if "\t" in found[0] else "no-break space"
    return f"\nLine {line} has a {kind} where YAML needs plain spaces."


def _scalar(node: yaml.ScalarNode) -> Any:
    if node.tag.endswith(":null"):
        return None
    if node.tag.endswith((":bool", ":int", ":float")):
        try:
            value = json.loads(node.value.lower())
        except ValueError:
            return node.value
        if json.dumps(value) == node.value.lower():
            return value
    return node.value
