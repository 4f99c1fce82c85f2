"""The JSON schema of a tool's arguments, in the few keywords that every provider accepts."""

import json
from typing import Any

Schema = dict[str, Any]

_KEPT = ("type", "description", "enum")
_NULL = {"type": "null"}

_IN_WORDS = {
    "minimum": "At least {}.",
    "maximum": "At most {}.",
    "exclusiveMinimum": "More than {}.",
    "exclusiveMaximum": "Less than {}.",
    "multipleOf": "A multiple of {}.",
    "minLength": "At least {} characters.",
    "maxLength": "At most {} characters.",
    "minItems": "At least {} items.",
    "maxItems": "At most {} items.",
    "pattern": "Matches the pattern {}.",
    "format": "In the format {}.",
    "default": "The default is {}.",
}
"""Keywords that some provider's strict mode refuses. The call itself still checks them."""


def portable(schema: Schema) -> Schema:
    """Strict modes make a model give every argument, so each optional one accepts null."""
    simple = _simplified(schema, schema.get("$defs", {}))
    properties = {
        name: each if name in simple["required"] else _nullable(each)
        for name, each in simple["properties"].items()
    }
    return {"type": "object", "properties": properties, "required": simple["required"]}


def _simplified(schema: Schema, definitions: Schema) -> Schema:
    if "$ref" in schema:
        # Inside its own definition a name is no longer known, which ends a recursive type.
        others = dict(definitions)
        defined = others.pop(schema["$ref"].rpartition("/")[2], {"type": "object"})
        beside = {key: value for key, value in schema.items() if key != "$ref"}
        return _simplified(defined | beside, others)
    simple = {key: schema[key] for key in _KEPT if key in schema}
    if "const" in schema:
        simple["enum"] = [schema["const"]]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        simple["anyOf"] = [_simplified(each, definitions) for each in choices]
    if schema.get("type") == "array":
        items = {"anyOf": schema["prefixItems"]} if "prefixItems" in schema else schema["items"]
        simple["items"] = _simplified(items, definitions)
    if "properties" in schema:
        simple["properties"] = {
            name: _simplified(each, definitions) for name, each in schema["properties"].items()
        }
        simple["required"] = schema.get("required", [])
    elif schema.get("type") == "object":
        simple["additionalProperties"] = True
    notes = [
        words.format(json.dumps(schema[key], ensure_ascii=False))
        for key, words in _IN_WORDS.items()
        if schema.get(key) is not None
    ]
    if notes:
        simple["description"] = " ".join([simple.get("description", ""), *notes]).strip()
    return simple


def _nullable(schema: Schema) -> Schema:
    """Its descriptions are joined, since some clients read only one of them."""
    choices = [dict(each) for each in schema.get("anyOf", [schema]) if each != _NULL]
    texts = [schema.get("description"), *(each.pop("description", None) for each in choices)]
    description = " ".join(dict.fromkeys(filter(None, texts)))
    return {"anyOf": [*choices, dict(_NULL)]} | (
        {"description": description} if description else {}
    )
