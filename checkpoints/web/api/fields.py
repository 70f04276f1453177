"""How each type of parameter is read. Limits on their values are the services' rules."""

from datetime import UTC
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from checkpoints.content.parsing.values import Number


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
class TextOrInteger(Text):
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


class JsonValue(serializers.JSONField):
    """Any JSON value. The service gets its exact bytes."""

    def to_internal_value(self, data: Any) -> Any:
        return data
