"""Turns models and data into JSON plus plain arrays, and back. Unpacking builds only known classes; it runs no code."""

import dataclasses
import hashlib
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from tastebridge.core.base.arrays import Array
from tastebridge.core.base.catalog import Catalog
from tastebridge.core.base.component import Component
from tastebridge.core.base.config import validate
from tastebridge.core.base.errors import TastebridgeError

T = TypeVar("T")
_RECORDS: dict[str, Any] = {}
_SCALARS = (str, int, float, bool, type(None))


def storable(record: type[T]) -> type[T]:
    """Let a dataclass be packed. Its name, or else its `stored_as`, and its field names are part of the format."""
    _RECORDS[_stored_name(record)] = record
    return record


def _stored_name(record: type) -> str:
    return str(vars(record).get("stored_as", record.__name__))


def added_field(default: Any) -> Any:
    """A record's field that is not packed at its default, so that records without it keep their fingerprints."""
    return dataclasses.field(default=default, metadata={"added": True})


@dataclass(frozen=True)
class Packed:
    manifest: bytes
    """JSON that refers to the arrays by position."""
    arrays: list[Array]

    @classmethod
    def of_parts(cls, parts: Sequence[Array]) -> "Packed":
        return cls(parts[0].tobytes(), list(parts[1:]))

    def parts(self) -> list[Array]:
        """The manifest as an array, then the arrays."""
        return [np.frombuffer(self.manifest, np.uint8), *self.arrays]

    def digest(self) -> str:
        digest = hashlib.sha256(self.manifest)
        for array in self.arrays:
            digest.update(f"{array.dtype.str}{array.shape}".encode())
            digest.update(array.reshape(-1).view(np.uint8).data)
        return digest.hexdigest()


def fingerprint(value: object) -> str:
    """A short hash of anything that can be packed."""
    return pack(value).digest()[:16]


def _is_set(record: object, field: "dataclasses.Field[Any]") -> bool:
    value = getattr(record, field.name)
    return not (field.metadata.get("added") and type(value) is type(field.default) and value == field.default)


def pack(root: object) -> Packed:
    arrays: list[Array] = []
    positions: dict[int, int] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, _SCALARS):
            return value
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            if positions.setdefault(id(value), len(arrays)) == len(arrays):
                arrays.append(value)
            return {"array": positions[id(value)]}
        if isinstance(value, list | tuple):
            kind = "list" if isinstance(value, list) else "tuple"
            # Long lists of ids skip the walk, here and when unpacked.
            return list(value) if kind == "list" and set(map(type, value)) <= {str} else {kind: [*map(encode, value)]}
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {"dict": {key: encode(entry) for key, entry in value.items()}}
        is_record = _RECORDS.get(name := _stored_name(type(value))) is type(value)
        if isinstance(value, Component) and not is_record:
            settings = value.config.model_dump(mode="json")
            return {
                "component": [value.stage, value.name, settings, encode(value.state())],
                "version": value.state_version,
            }
        if is_record:
            fields = {
                field.name: getattr(value, field.name) for field in dataclasses.fields(value) if _is_set(value, field)
            }
            return {"record": [name, encode(fields)]}
        if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(value):
            matrix = value.tocsr()
            return {"sparse": [encode((matrix.data, matrix.indices, matrix.indptr)), list(matrix.shape)]}
        raise TastebridgeError(
            f"cannot store a {type(value).__name__}: keep state in numeric arrays and JSON values, "
            "or start the attribute's name with an underscore"
        )

    manifest = json.dumps(encode(root), separators=(",", ":")).encode()
    return Packed(manifest, [np.require(array, requirements="C") for array in arrays])


def unpack(packed: Packed, catalog: Catalog) -> Any:
    def decode(node: Any) -> Any:
        match node:
            case {"array": position}:
                return packed.arrays[position]
            case {"list": entries}:
                return [*map(decode, entries)]
            case {"tuple": entries}:
                return tuple(map(decode, entries))
            case {"dict": entries}:
                return {key: decode(entry) for key, entry in entries.items()}
            case {"record": [name, fields]}:
                return _RECORDS[name](**decode(fields))
            case {"sparse": [parts, shape]}:
                from scipy.sparse import csr_array

                return csr_array(decode(parts), shape=tuple(shape))
            case {"component": [stage, name, settings, state]}:
                if (stage, name) not in catalog.entries:
                    raise TastebridgeError(f"this model needs the {stage} '{name}', which no loaded plugin provides")
                kind = catalog.find(stage, name)
                component = kind(validate(kind.config_class(), settings, catalog=catalog))
                version, state = node.get("version", 1), decode(state)
                if version > kind.state_version:
                    raise TastebridgeError(f"this model needs a newer version of the {stage} '{name}'")
                component.restore(state if version == kind.state_version else component.upgrade(state, version))
                return component
        return node

    return decode(json.loads(packed.manifest))
