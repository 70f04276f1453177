"""The calls that a model makes to waypost-mcp for a refund, scripted. It needs no model key.

export WAYPOST_URL=http://127.0.0.1:8000 WAYPOST_KEY=...
python examples/mcp_refund.py [TICKET]   # exits while it waits; run it again once decided
"""

import asyncio
import json
import os
import sys
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.types import TextContent
from pydantic import PositiveFloat, ValidationError, validate_call
from refund_desk import REFUND, REQUEST, pay_refund

SERVER = StdioServerParameters(
    command=sys.executable,
    args=["-m", "waypost_client.mcp"],  # the same as the command waypost-mcp
    env={name: os.environ.get(name, "") for name in ("WAYPOST_URL", "WAYPOST_KEY")},
)


@validate_call
def refund(invoice: str, eur: PositiveFloat, idempotency_key: str) -> str:
    """The model's own tool, which checks what it is given."""
    return pay_refund(invoice, eur, idempotency_key)


async def handle(client: Client, ticket: str) -> None:
    async def call(tool: str, **arguments: Any) -> Any:
        [content] = (await client.call_tool(tool, arguments)).content
        assert isinstance(content, TextContent)
        answer = json.loads(content.text)
        print(f"{tool}: {answer['status']}.", answer.get("next", ""), answer.get("url", ""))
        return answer

    run = {"user_id": "mcp-example", "run": f"ticket-{ticket}"}
    restored = await call("checkpoint_restore", **run)
    if restored["status"] == "new":
        await call("checkpoint_save", **run, state={"request": REQUEST}, label="Request read")
    elif restored["status"] != "restored":
        return

    claim = await call(
        "claim_action", **run, key="refund-1042", name="refund", params=REFUND, summary=REQUEST
    )
    if claim["status"] == "go":
        try:
            result = refund(**claim["params"], idempotency_key=claim["idempotency_key"])
            outcome = {"ok": True, "result": result}
        except ValidationError as failure:
            outcome = {"ok": False, "error": str(failure)}
        await call("report_result", action_id=claim["action_id"], **outcome)
    if claim["status"] in ("go", "done") or claim.get("code") == "action_rejected":
        await call("finish_run", **run)


async def main(ticket: str = "1") -> None:
    async with Client(SERVER) as client:
        await handle(client, ticket)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:2]))
