"""The messages that tell a model what happened to its tool call, shared by all frameworks."""

from collections.abc import Mapping
from typing import Any

from waypost_client import errors, values

# Errors that are passed to the model, so that it tries something else or tells the customer.
REFUSALS = (errors.ActionRejected, errors.DryRun, errors.ParamsDiffer, errors.ActionFailed)

NO_RESULT = "The action was done. No result was recorded."
DRY_RUN = "This was a dry run, so there is no result. Go on as if the call had succeeded."
CANCELLED = (
    "This call did not run, because a new message came before it could. "
    "Read the message, and make the call again only if it is still wanted."
)


def edit(asked: Any, ran: Any) -> str | None:
    """How the parameters that ran differ from those asked for, or None if they do not.

    `ran` is a claim's `params`, which is None if the server did not say.
    """
    if ran is None or values.same(asked, ran):
        return None
    if isinstance(asked, Mapping) and isinstance(ran, Mapping):
        changed = [
            name
            for name in {**asked, **ran}
            if name not in asked or name not in ran or not values.same(asked[name], ran[name])
        ]
        change = "; ".join(
            f"{name} was {_field(ran, name)} instead of {_field(asked, name)}" for name in changed
        )
    else:
        change = f"the parameters were {_json(ran)} instead of {_json(asked)}"
    return f"A reviewer changed this call before it ran: {change}."


def done(result: Any, asked: Any, ran: Any) -> Any:
    """What the model gets for a call that ran: its result, as text after a note of any edit."""
    note = edit(asked, ran)
    if result is None:
        return f"{note} {NO_RESULT}" if note else NO_RESULT
    if note is None:
        return result
    return f"{note} Its result: {result if isinstance(result, str) else _json(result)}"


def refused(refusal: Exception, asked: Any = None, ran: Any = None) -> str:
    """What the model gets for one of `REFUSALS`. Give the parameters if the call was released."""
    if isinstance(refusal, errors.ActionRejected):
        reason = f" The reason: {refusal.reason}" if refusal.reason else ""
        cause = "the policy denies it" if refusal.rule else "a reviewer rejected it"
        return f"This call did not run, because {cause}.{reason}"
    if isinstance(refusal, errors.ActionFailed):
        return " ".join(filter(None, [edit(asked, ran), f"The action did not happen. {refusal}"]))
    return f"This call did not run. {refusal}"


def _field(params: Mapping[str, Any], name: str) -> str:
    return _json(params[name]) if name in params else "left out"


def _json(value: Any) -> str:
    return values.dump(value).decode()
