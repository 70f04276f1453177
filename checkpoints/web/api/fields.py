"""The types of what a request may carry. Limits on their values are the services' rules."""

from collections.abc import Mapping
from datetime import UTC
from functools import cache
from typing import Any

from django.http import QueryDict
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from audit.refusals import Invalid
from checkpoints.content.parsing.values import Number, load
from tenants import text

Shape = type[serializers.Serializer[Any]]


class Text(serializers.CharField):
    """Text as it was sent: not trimmed, and not made out of a number."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_blank=True, trim_whitespace=False, **options)
        self.validators = []

    def to_internal_value(self, data: object) -> str:
        if not isinstance(data, str):
            raise serializers.ValidationError("This must be text.")
        return data


@extend_schema_field({"type": ["string", "integer"]})
class UserId(Text):
    def to_internal_value(self, data: object) -> str:
        if isinstance(data, Number) and data.text.removeprefix("-").isdigit():
            return data.text
        if not isinstance(data, str):
            raise serializers.ValidationError("This must be text or an integer.")
        return data


class Flag(serializers.BooleanField):
    def to_internal_value(self, data: object) -> bool:
        if not isinstance(data, bool):
            raise serializers.ValidationError("This must be true or false.")
        return data


class Choice(serializers.ChoiceField):
    def to_internal_value(self, data: object) -> str:
        if not isinstance(data, str) or data not in self.choices:
            raise serializers.ValidationError(f"This must be one of {', '.join(self.choices)}.")
        return data


class Id(serializers.UUIDField):
    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(data.strip() if isinstance(data, str) else "")


class Time(serializers.DateTimeField):
    def __init__(self, **options: Any) -> None:
        super().__init__(default_timezone=UTC, **options)

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(str(data))


class Json(serializers.JSONField):
    """Any JSON value. The service gets its exact bytes."""

    def to_internal_value(self, data: Any) -> Any:
        return data


def shape(name: str, /, *required: str, **fields: serializers.Field[Any, Any, Any, Any]) -> Shape:
    """A body or a set of filters. Fields are optional unless named in `required`."""
    for field_name, field in fields.items():
        # DRF copies a field by calling its constructor again.
        field._kwargs["required"] = field_name in required  # type: ignore[attr-defined]
    return type(name, (serializers.Serializer,), fields)


def read_body(expected: Shape, sent: dict[str, bytes]) -> dict[str, Any]:
    """An optional field that is null counts as not sent."""
    fields = _reader(expected).fields
    _refuse_unknown(sent, fields, "field")
    data = {
        name: raw if isinstance(fields[name], Json) else load(raw)
        for name, raw in sent.items()
        if raw != b"null" or fields[name].required
    }
    return _validated(expected, data)


def read_filters(expected: Shape, query: QueryDict) -> dict[str, Any]:
    """An unknown or empty filter is refused, since ignoring it would widen the list."""
    if not query and not any(field.required for field in expected._declared_fields.values()):
        return {}
    _refuse_unknown(query, _reader(expected).fields, "filter")
    for name, values in query.lists():
        if len(values) > 1:
            raise Invalid.field(name, "This filter is given twice.")
        if not text.storable(name, values[0]).strip():
            raise Invalid.field(name, "This filter is empty. Give it a value, or leave it out.")
    return _validated(expected, query.dict())


def _refuse_unknown(sent: Mapping[str, object], known: Mapping[str, object], what: str) -> None:
    advice = f"Use {', '.join(known)}." if known else "This route takes none."
    message = f"There is no such {what}. {advice}"
    if unknown := {name[:100]: [message] for name in sent if name not in known}:
        raise Invalid(dict(list(unknown.items())[:10]))


@cache
def _reader(expected: Shape) -> serializers.Serializer[Any]:
    """Making one copies all its fields. `run_validation` keeps nothing, so threads can share it."""
    return expected()


def _validated(expected: Shape, data: dict[str, Any]) -> dict[str, Any]:
    try:
        return dict(_reader(expected).run_validation(data))
    except serializers.ValidationError as error:
        faults = serializers.as_serializer_error(error)
        raise Invalid({name: _messages(errors) for name, errors in faults.items()}) from None


def _messages(errors: Any) -> list[str]:
    if isinstance(errors, dict):
        return [f"Item {index + 1}: {said[0]}" for index, said in list(errors.items())[:10]]
    return [str(error) for error in errors]


REASON = shape("Reason", "reason", reason=Text())
