"""A handler's annotations declare what its request may carry, so mypy checks what it passes on.

    def post(self, run_id: UUID, *, text: str, step: Annotated[int, "Its number"] = 0) -> Answer:

What stands before the `*` comes from the path. The rest are the query's filters for a GET, and the
body's fields otherwise. `**body: Unpack[SomeTypedDict]` declares that dict's keys, and leaves their
defaults to the service. `Annotated` adds a help text, `Limits`, `OneOf` or `KeepsNull`.
"""

import inspect
import typing
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, NewType, NotRequired, Required, Union
from uuid import UUID

from django.http import QueryDict
from rest_framework import serializers

from audit.refusals import Invalid
from checkpoints.content.parsing.values import load
from checkpoints.web.api.fields import Choice, Flag, Id, JsonValue, Text, TextOrInteger, Time
from tenants import text

# Any JSON value, as the exact bytes that were sent.
Json = NewType("Json", bytes)
# Text, or an integer as its digits.
UserId = NewType("UserId", str)

Field = serializers.Field
_BODY_FIELDS: dict[Any, type[Field]] = {
    str: Text,
    UserId: TextOrInteger,
    Json: JsonValue,
    bool: Flag,
    int: serializers.IntegerField,
    UUID: Id,
    datetime: Time,
    date: serializers.DateField,
}
_QUERY_FIELDS = _BODY_FIELDS | {bool: serializers.BooleanField}


class Limits(NamedTuple):
    min_value: int | None = None
    max_value: int | None = None
    max_length: int | None = None


class OneOf:
    def __init__(self, choices: Sequence[str]) -> None:
        self.choices = choices


class KeepsNull:
    """For an optional `Json` field whose null is a value, and does not mean that it is left out."""

    def __init__(self) -> None:
        self.allow_null = True


class Parameter(NamedTuple):
    name: str
    annotation: Any
    required: bool


def declared_by(handler: Callable[..., Any]) -> tuple[Parameter, ...]:
    declared = []
    for name, each in inspect.signature(handler).parameters.items():
        if each.kind is each.KEYWORD_ONLY:
            declared.append(Parameter(name, each.annotation, each.default is each.empty))
        elif each.kind is each.VAR_KEYWORD:
            [typed_dict] = typing.get_args(each.annotation)
            for key, annotation in inspect.get_annotations(typed_dict).items():
                declared.append(Parameter(key, annotation, key in typed_dict.__required_keys__))
    return tuple(declared)


def _field(annotation: Any, fields: Mapping[Any, type[Field]], **options: Any) -> Field:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (Required, NotRequired, Union, UnionType):
        [inner] = set(arguments) - {NoneType}
        return _field(inner, fields, **options)
    if origin is Annotated:
        for note in arguments[1:]:
            if isinstance(note, Limits):
                options |= {name: n for name, n in note._asdict().items() if n is not None}
            else:
                options |= {"help_text": note} if isinstance(note, str) else vars(note)
        return _field(arguments[0], fields, **options)
    if origin is list:
        return serializers.ListField(child=_field(arguments[0], fields), **options)
    return Choice(**options) if "choices" in options else fields[annotation](**options)


# Routes that share a named body must share its class too, or the schema would hold it twice.
@cache
def body_reader(name: str, declared: tuple[Parameter, ...]) -> "Reader":
    return Reader(name, declared, _BODY_FIELDS)


def query_reader(declared: tuple[Parameter, ...]) -> "Reader":
    return Reader("Filters", declared, _QUERY_FIELDS)


class Reader:
    """Made once, when its route is imported. It keeps nothing, so threads can share it."""

    def __init__(
        self, name: str, declared: Sequence[Parameter], types: Mapping[Any, type[Field]]
    ) -> None:
        fields = {
            each.name: _field(each.annotation, types, required=each.required) for each in declared
        }
        self.serializer_class = type(name, (serializers.Serializer,), fields)
        self._serializer = self.serializer_class()
        self.fields = self._serializer.fields
        self._requires_any = any(each.required for each in declared)

    def read_body(self, sent: dict[str, bytes]) -> dict[str, Any]:
        """An optional field that is null counts as not sent."""
        self._refuse_unknown(sent, "field")
        data = {
            name: raw if isinstance(self.fields[name], JsonValue) else load(raw)
            for name, raw in sent.items()
            if raw != b"null" or self.fields[name].required or self.fields[name].allow_null
        }
        return self._validated(data)

    def read_query(self, query: QueryDict) -> dict[str, Any]:
        """An unknown or empty filter is refused, since ignoring it would widen the list."""
        if not query and not self._requires_any:
            return {}
        self._refuse_unknown(query, "filter")
        for name, values in query.lists():
            if len(values) > 1:
                raise Invalid.field(name, "This filter is given twice.")
            if not text.storable(name, values[0]).strip():
                raise Invalid.field(name, "This filter is empty. Give it a value, or leave it out.")
        return self._validated(query.dict())

    def _refuse_unknown(self, sent: Mapping[str, object], what: str) -> None:
        if unknown := dict.fromkeys(name[:100] for name in sent if name not in self.fields):
            advice = f"Use {', '.join(self.fields)}." if self.fields else "This route takes none."
            message = f"There is no such {what}. {advice}"
            raise Invalid({name: [message] for name in list(unknown)[:10]})

    def _validated(self, data: dict[str, Any]) -> dict[str, Any]:
        try:
            return dict(self._serializer.run_validation(data))
        except serializers.ValidationError as error:
            faults = serializers.as_serializer_error(error)
            raise Invalid({name: _messages(errors) for name, errors in faults.items()}) from None


def _messages(errors: Any) -> list[str]:
    if isinstance(errors, dict):
        return [f"Item {index + 1}: {said[0]}" for index, said in list(errors.items())[:10]]
    return [str(error) for error in errors]
