"""Validate a tool's arguments against its schema, which is a Pydantic model or a JSON Schema."""

import json
from collections.abc import Mapping
from numbers import Number
from typing import Any

from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from langchain_core.tools import BaseTool
from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python
from referencing import Registry

from waypost_client import values
from waypost_client.errors import ActionFailed, NotJSON
from waypost_client.tool_calls import faults_in

_UNFIT = "The parameters do not fit the tool."


def as_json(value: Any, name: str) -> Any:
    try:
        return values.round_trip(value, name)
    except NotJSON as fault:
        try:
            return values.round_trip(to_jsonable_python(value), name)
        except ValueError:
            raise fault from None


def injected_names(tool: BaseTool) -> set[str]:
    """The arguments that the framework gives the tool, and not the model."""
    model = _model(tool)
    if model is None:
        return set()
    shown: Any = tool.tool_call_schema
    return model.model_fields.keys() - shown.model_fields.keys()


def params_of(tool: BaseTool, args: Mapping[str, Any]) -> dict[str, Any]:
    """What the tool makes of a model's arguments. Raises `ActionFailed` if they do not fit."""
    params = _checked(tool, args) or args
    return {name: as_json(value, name) for name, value in params.items()}


def edited_names(asked: Mapping[str, Any], edited: Mapping[str, Any]) -> list[str]:
    return [
        name for name in edited if name not in asked or not values.same(edited[name], asked[name])
    ]


def checked_edit(
    tool: BaseTool, asked: Mapping[str, Any], edited: Mapping[str, Any]
) -> dict[str, Any]:
    """The values in their Python types, where the schema has any. Raises `ActionFailed`."""
    # A tool ignores these, so a misspelt edit would run with the parameter's default.
    if unknown := as_input(tool, edited).keys() - as_input(tool, asked).keys() - tool.args.keys():
        raise ActionFailed(f"The tool has no parameter {', '.join(sorted(unknown))}.")
    typed = _checked(tool, as_input(tool, edited))
    for name in edited_names(asked, edited):
        wanted, made = edited[name], typed.get(name)
        alike = any(isinstance(wanted, kind) and isinstance(made, kind) for kind in (str, Number))
        if alike and not values.same(wanted, made):
            raise ActionFailed(f"The tool would turn the edited value of {name} into another.")
    return typed


def as_input(tool: BaseTool, params: Mapping[str, Any]) -> dict[str, Any]:
    """Rename the parameters to their aliases, which are the names that the model uses."""
    model = _model(tool)
    fields = model.model_fields.items() if model else ()
    aliases = {name: each.validation_alias for name, each in fields}
    return {
        alias if isinstance(alias := aliases.get(name), str) else name: value
        for name, value in params.items()
    }


def _checked(tool: BaseTool, args: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(tool.args_schema, dict):
        # An empty registry stops the validator from fetching a remote `$ref`.
        validator = validator_for(tool.args_schema)(tool.args_schema, registry=Registry())
        if fault := best_match(validator.iter_errors(json.loads(values.dump(args)))):
            raise ActionFailed(f"{_UNFIT} {fault.json_path}: {fault.message}.")
    if (model := _model(tool)) is None:
        return {}
    injected = injected_names(tool)
    # Only the whole schema has the tool's own validators, but it lacks what is yet to be injected.
    schema: Any = tool.tool_call_schema if injected else model
    given = {name: value for name, value in args.items() if name not in injected}
    try:
        parsed = schema.model_validate(given)
    except ValidationError as error:
        raise ActionFailed(f"{_UNFIT} {faults_in(error.errors())}") from None
    # Leave out values from a `default_factory`, which would differ with each claim.
    made = {name for name, each in schema.model_fields.items() if each.default_factory}
    return {name: value for name, value in parsed if name not in made - parsed.model_fields_set}


def _model(tool: BaseTool) -> type[BaseModel] | None:
    """A tool without a schema of its own checks nothing, whatever it shows the model."""
    schema = tool.args_schema
    return schema if isinstance(schema, type) and issubclass(schema, BaseModel) else None
