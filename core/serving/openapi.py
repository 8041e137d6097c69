"""The parts of the OpenAPI document that FastAPI cannot see, because the dispatcher reads requests itself."""

from typing import Any

from pydantic import BaseModel

from tastebridge.core.serving.access import OPEN_PATHS

_REFERENCE = "#/components/schemas/{model}"


def described(kind: type[BaseModel], *, in_body: bool) -> dict[str, Any]:
    parameters = [{"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}]
    if in_body:
        content = {"application/json": {"schema": {"$ref": _REFERENCE.format(model=kind.__name__)}}}
        return {"parameters": parameters, "requestBody": {"required": True, "content": content}}
    parameters += [
        {"name": key, "in": "query", "required": kind.model_fields[key].is_required(), "schema": schema}
        for key, schema in kind.model_json_schema()["properties"].items()
    ]
    return {"parameters": parameters}


def add_schemas(document: dict[str, Any], bodies: list[type[BaseModel]], needs_token: bool) -> None:
    for kind in bodies:
        schema = kind.model_json_schema(ref_template=_REFERENCE)
        document["components"]["schemas"] |= schema.pop("$defs", {}) | {kind.__name__: schema}
    if needs_token:
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for path in document["paths"].keys() - OPEN_PATHS:
            for operation in document["paths"][path].values():
                operation["security"] = [{"token": []}]
