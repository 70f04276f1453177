"""The MCP server: which tools a key is offered, and how a call reaches one."""

import functools
import inspect
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from pydantic import ValidationError

from waypost_client import errors, values
from waypost_client.mcp import answers
from waypost_client.mcp.session import Session
from waypost_client.mcp.tools import TOOLS, Tool
from waypost_client.routes import Routes

# A session that is forgotten counts as a new one, which must restore a run before it changes it.
SESSIONS_KEPT = 10_000

INSTRUCTIONS = (
    "Waypost keeps your progress and lets people approve what you do. Start or come back to a task "
    "with checkpoint_restore, and call checkpoint_save after each step. Before anything that "
    'changes the world, call claim_action, and act only on "go". Follow `next` in each answer. '
    "When an answer has a `lease`, send it with your next calls for that run."
)


def make_server(waypost: Routes) -> Server[Any]:
    @functools.lru_cache(SESSIONS_KEPT)
    def session_named(name: str | None) -> Session:
        return Session(waypost)

    async def list_tools(context: ServerRequestContext[Any], page: object) -> types.ListToolsResult:
        try:
            identity = await waypost.identity()
        except errors.WaypostError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from error
        return types.ListToolsResult(
            tools=[
                _describe(tool, identity.user_id)
                for tool in TOOLS.values()
                if (tool.comes_with or tool.tool) in identity.tools
            ]
        )

    async def call_tool(
        context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if call.name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"There is no tool named {call.name!r:.80}.")
        # Over stdio there is no request, and the process is the session.
        session = session_named(context.request and context.request.headers["mcp-session-id"])
        async with session.turn:
            answer = await _answer(session, TOOLS[call.name], call.arguments or {})
        text = types.TextContent(text=values.dump(answer).decode())
        return types.CallToolResult(content=[text], is_error=answer["status"] == "refused")

    return Server(
        "waypost",
        version=version("waypost-client"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _describe(tool: type[Tool], pinned_user_id: str | None) -> types.Tool:
    schema = tool.model_json_schema()
    del schema["title"], schema["description"]
    if pinned_user_id and "user_id" in schema["properties"]:
        schema["properties"]["user_id"]["description"] = "Leave this out: it is set for you."
        schema["required"].remove("user_id")
    return types.Tool(
        name=tool.tool,
        description=inspect.getdoc(tool),
        input_schema=schema,
        annotations=types.ToolAnnotations(
            read_only_hint=tool.read_only, destructive_hint=False, open_world_hint=False
        ),
    )


async def _answer(session: Session, tool: type[Tool], sent: dict[str, Any]) -> answers.Answer:
    """Waypost itself refuses, and logs, a tool that the agent was not assigned."""
    # Models often send null for what they mean to leave out.
    arguments = {name: each for name, each in sent.items() if each is not None or name == "state"}
    if "lease" not in tool.model_fields:
        arguments.pop("lease", None)
    try:
        lacks_user = "user_id" in tool.model_fields and "user_id" not in arguments
        if lacks_user and (pinned := (await session.waypost.identity()).user_id):
            arguments["user_id"] = pinned
        return await tool.model_validate(arguments).call(session)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors())
        return answers.refused(errors.Invalid(" ".join(faults)))
    except ValueError as error:
        return answers.refused(errors.Invalid(str(error)))
    except errors.WaypostError as error:
        return answers.refused(error)
