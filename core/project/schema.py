"""The registry's JSON Schema, with the settings of every loaded component, for editors."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from tastebridge.core.base.catalog import Catalog
from tastebridge.core.base.choice import name_key
from tastebridge.core.base.component import STAGE_OF_HOOK
from tastebridge.core.data.reading import TableFile
from tastebridge.core.project.registry import Registry
from tastebridge.core.project.tuning_spec import Tuning
from tastebridge.core.stages.method import Method
from tastebridge.core.stages.search_space import Axis

Schema = dict[str, Any]


class _AsWritten(GenerateJsonSchema):
    """Allows the short forms that validators accept."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        found = super().function_before_schema(schema)
        return {"anyOf": [found, found["items"]]} if "items" in found else found  # OneOrMore.

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        found = super().model_schema(schema)
        if issubclass(schema["cls"], TableFile):
            del found["properties"]["data"]  # Only Python can give it.
            found |= {"type": ["object", "string"], "required": ["path"]}
        return found


def registry_schema(catalog: Catalog) -> Schema:
    stages = [base.stage for base in STAGE_OF_HOOK.values()]
    configs = {stage: {name: kind.config_class() for name, kind in catalog.named(stage).items()} for stage in stages}
    classes = dict.fromkeys([Registry, Axis, Tuning, *(kind for named in configs.values() for kind in named.values())])
    wanted: list[Any] = [(kind, "validation") for kind in classes]
    references, document = models_json_schema(wanted, schema_generator=_AsWritten)
    definitions: Schema = document["$defs"]
    axis, tuning = references[Axis, "validation"], references[Tuning, "validation"]

    def definition(kind: Any) -> Schema:
        found: Schema = definitions[references[kind, "validation"]["$ref"].rpartition("/")[2]]
        return found

    def settings(stage: str, name: str) -> Schema:
        config = definition(configs[stage][name])
        keys = {key: _either(setting, axis) for key, setting in config["properties"].items()}
        own = {key: {"const": name} for key in ("name", name_key(stage))}
        return config | {"properties": ({"tuning": tuning} if stage == Method.stage else {}) | keys | own}

    for stage in stages:
        names, key = sorted(configs[stage]), name_key(stage)
        branches = [
            {"if": {"required": [key], "properties": {key: {"const": name}}}, "then": settings(stage, name)}
            for name in names
        ]
        named: Schema = {"type": "object", "properties": {key: {"anyOf": [{"enum": names}, axis]}}}
        named |= {"allOf": branches} if branches else {}
        definitions[_definition_name(stage)] = {"anyOf": [{"enum": names}, named]}
    root = definition(Registry)
    root["properties"] = {key: _either(section, {"type": "null"}) for key, section in root["properties"].items()}
    linked: Schema = _link_stages({"$schema": GenerateJsonSchema.schema_dialect, **root, "$defs": definitions})
    return linked


def _either(schema: Schema, other: Schema) -> Schema:
    """Editors show the description and default of the outermost schema."""
    return {key: schema[key] for key in ("description", "default") if key in schema} | {"anyOf": [schema, other]}


def _definition_name(stage: str) -> str:
    return stage.replace(" ", "-")


def _link_stages(node: Any) -> Any:
    """A `Choice` leaves a mark where its stage's definition belongs."""
    if isinstance(node, list):
        return [*map(_link_stages, node)]
    if not isinstance(node, dict):
        return node
    linked = {key: _link_stages(value) for key, value in node.items() if key != "x-stage"}
    return linked | {"$ref": f"#/$defs/{_definition_name(node['x-stage'])}"} if "x-stage" in node else linked
