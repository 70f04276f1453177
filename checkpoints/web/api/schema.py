"""The OpenAPI description, made from the same declarations that read and write requests."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any, get_args, get_origin

from drf_spectacular.plumbing import resolve_type_hint
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema

from checkpoints.web.api.parameters import Reader
from checkpoints.web.api.problems import Problem

_components: dict[str, Any] = {}

_IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    location=OpenApiParameter.HEADER,
    description="A repeat within 24 hours gets the first successful answer and changes nothing.",
)


def describe(
    handler: Callable[..., Any], body: Reader, filters: Reader, answers: dict[Any, Any]
) -> Callable[[Any], Any]:
    """`answers` maps a status to a `TypedDict`, a `list` of one for a page, or `Any`.

    For what is not JSON, the key is the status and the media type.
    """
    responses: dict[Any, OpenApiResponse] = {
        key: OpenApiResponse(
            _schema_of(answer), HTTPStatus(key[0] if isinstance(key, tuple) else key).phrase
        )
        for key, answer in answers.items()
    }
    for failure in ("4XX", "5XX"):
        problem = OpenApiResponse(_schema_of(Problem), "A problem, named by its `code`")
        responses[failure, "application/problem+json"] = problem
    parameters: list[Any] = [filters.serializer_class] if filters.fields else []
    if handler.__name__ == "post":
        parameters.append(_IDEMPOTENCY_KEY)
    summary, _, description = (handler.__doc__ or "").partition("\n")
    return extend_schema(
        # Generated clients are named after this, so an endpoint's class must keep its name.
        operation_id=f"{handler.__qualname__.partition('.')[0]}_{handler.__name__}",
        summary=summary,
        description=" ".join(description.split()),
        request={"application/json": body.serializer_class} if body.fields else None,
        parameters=parameters,
        responses=responses,
    )


def _schema_of(answer: Any) -> dict[str, Any]:
    if answer is Any:
        return {"description": "Any JSON value"}
    if answer is bytes:
        return {"type": "string", "format": "binary"}
    if get_origin(answer) is list:
        results = {"type": "array", "items": _schema_of(get_args(answer)[0])}
        properties = {"results": results, "next": {"type": ["string", "null"]}}
        return {"type": "object", "properties": properties, "required": list(properties)}
    name = answer.__name__.removesuffix("Data")
    _components[name] = answer
    return {"$ref": f"#/components/schemas/{name}"}


def without_trailing_slashes(endpoints: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    return [endpoint for endpoint in endpoints if not endpoint[0].endswith("/")]


def add_components(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    for name, answer in _components.items():
        assert name not in result["components"]["schemas"], f"A request is named {name} too"
        result["components"]["schemas"][name] = resolve_type_hint(answer)
    return result
