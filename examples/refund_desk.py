"""What the refund examples share: a made-up bank, its one action, and a command line."""

import argparse
import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveFloat, ValidationError

from waypost_client import (
    ActionFailed,
    ActionRejected,
    AsyncRun,
    AsyncWaypost,
    DryRun,
    ParamsDiffer,
)

Json = dict[str, Any]

REQUEST = "I was charged twice for invoice 1042. Please refund 120 euros."
# What the scripted models make of it.
REFUND = {"invoice": "1042", "eur": 120}


class Refund(BaseModel):
    model_config = ConfigDict(extra="forbid")

    invoice: str
    eur: PositiveFloat


def pay_refund(params: Json, idempotency_key: str) -> str:
    try:
        # The framework has not seen what a reviewer edited.
        refund = Refund.model_validate(params)
    except ValidationError as error:
        raise ActionFailed(str(error)) from error
    print(f"bank: refund {refund.eur:.2f} (request {idempotency_key})", flush=True)
    return f"Refunded {refund.eur:.2f} euros for invoice {refund.invoice}."


ACTIONS = {"refund": pay_refund}


async def carry_out(run: AsyncRun, name: str, arguments: Json) -> tuple[bool, str]:
    """Claim a tool call, and do it once allowed. Returns whether it was done, and what to say."""
    try:
        return True, await run.act(name, ACTIONS[name], arguments, summary=f"Call the tool {name}")
    except (ActionRejected, ActionFailed, ParamsDiffer, DryRun) as refusal:
        return False, f"Not done. {refusal}"


def main(handle: Callable[[AsyncRun], Awaitable[str]], user_id: str) -> None:
    parser = argparse.ArgumentParser(description="Handle refund requests under a person's eye.")
    parser.add_argument("tickets", nargs="*", default=["1"], help="a new one starts a new run")
    parser.add_argument("--wait", action="store_true", help="stay, and carry on as people decide")
    options = parser.parse_args()

    async def answer(run: AsyncRun) -> None:
        print(f"{run.info.name}: agent: {await handle(run)}", flush=True)

    async def serve() -> None:
        async with AsyncWaypost() as waypost:
            for ticket in options.tickets:
                name = f"ticket-{ticket}"
                outcome = await waypost.drive(answer, user_id=user_id, run=name, input=REQUEST)
                print(outcome, flush=True)
            if options.wait:
                await waypost.work(answer, user_id=user_id)

    asyncio.run(serve())
