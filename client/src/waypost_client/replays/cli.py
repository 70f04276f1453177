"""The `waypost-replay` command."""

import argparse
import asyncio
import inspect
import os
import pkgutil
import sys
import traceback
from collections.abc import Mapping
from typing import Any

from waypost_client import AsyncWaypost, Replay, ReplayCase, Waypost, WaypostError
from waypost_client.replays.running import find_replay, is_graph
from waypost_client.runtime import complete

KEY_VARIABLE = "WAYPOST_REPLAY_KEY"
PAST_A_BOUND, ERROR = 1, 2


class _UsageError(Exception):
    """Its message says all, so no traceback is printed."""


def main(arguments: list[str] | None = None) -> int:
    given = _parser().parse_args(arguments)
    bounds = {"not_run": 0} | dict(given.max)
    try:
        replay = _replay(given, bounds)
    except (_UsageError, WaypostError) as error:
        print(f"waypost-replay: {error}", file=sys.stderr)
        return ERROR
    except (Exception, SystemExit):
        # Python's own status for a crash is 1, and the candidate's `sys.exit()` would give 0.
        traceback.print_exc()
        return ERROR
    found = _figures(replay)
    print(f"\nVersion {replay.version}: {_listed(replay.counts)}")
    if readings := _listed({name: count for name, count in replay.readings.items() if count}):
        print(f"Beside what people decided: {readings}")
    passed = [name for name, most in bounds.items() if found[name] > most]
    for name in passed:
        print(f"Too many {name}: {found[name]}, and the bound is {bounds[name]}.")
    print(replay.url)
    return PAST_A_BOUND if passed else 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="waypost-replay",
        description=f"Run a new version of an agent on the cases of the replay whose key is in "
        f"{KEY_VARIABLE}, on the server at WAYPOST_URL.",
        epilog=f"The exit status is {PAST_A_BOUND} past a bound, and {ERROR} after an error.",
    )
    parser.add_argument("agent", metavar="MODULE:NAME", help="a graph, or a function for `drive`")
    parser.add_argument("--version", required=True, help="the name of the version under test")
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="NAME",
        help="a tool, step or node that may really run; repeat it for each",
    )
    parser.add_argument(
        "--max",
        action="append",
        default=[],
        type=_bound,
        metavar="NAME=N",
        help="the most cases of a verdict, of a reading, or that are `different` in any way; "
        "not_run=0 holds unless you give another",
    )
    parser.add_argument(
        "--options", metavar="MODULE:NAME", help="a function that gives more arguments for `invoke`"
    )
    parser.add_argument("--async", dest="is_async", action="store_true", help="use `ainvoke`")
    return parser


def _bound(text: str) -> tuple[str, int]:
    name, _, number = (part.strip() for part in text.partition("="))
    if not (name and number.isdecimal()):
        raise argparse.ArgumentTypeError(f"write it as in changed=0, not {text!r}")
    return name.lower().replace("-", "_"), int(number)


def _replay(given: argparse.Namespace, bounds: Mapping[str, int]) -> Replay:
    if not (key := os.environ.get(KEY_VARIABLE, "").strip()):
        raise _UsageError(f"Set {KEY_VARIABLE} to the key that was shown when the replay started.")
    # The agent's module may make a `WaypostSaver()` as it loads, which must get no production key.
    os.environ["WAYPOST_KEY"] = key
    try:
        waypost = Waypost()
    except ValueError as error:
        raise _UsageError(error) from None
    with waypost:
        replay = complete(complete(find_replay(waypost.connection)).status())
        known = _figures(replay)
        if unknown := bounds.keys() - known.keys():
            raise _UsageError(f"--max takes {', '.join(known)}, and not {min(unknown)}.")
        agent = _load(given.agent)
        print(f"The replay of {replay.agent} is {replay.status}: {replay.url}", flush=True)
        settings = {
            "version": given.version,
            "allow": given.allow,
            "options": given.options and _load(given.options),
            "on_case": _show,
        }
        try:
            if given.is_async or _is_async(agent):
                return asyncio.run(_replay_async(agent, settings))
            return waypost.replay(agent, **settings)
        except TypeError as refusal:
            raise _UsageError(refusal) from None


async def _replay_async(agent: Any, settings: dict[str, Any]) -> Replay:
    async with AsyncWaypost() as waypost:
        return await waypost.replay(agent, **settings)


def _load(name: str) -> Any:
    module, _, attribute = name.partition(":")
    if not attribute:
        raise _UsageError(f"Name a module and something in it, as in my_agent:graph, not {name!r}.")
    # A console script's path lacks the folder that it is run in.
    sys.path.insert(0, os.getcwd())
    module = module.removeprefix("./").removesuffix(".py").replace("/", ".")
    return pkgutil.resolve_name(f"{module}:{attribute}")


def _is_async(agent: Any) -> bool:
    if is_graph(agent):
        from waypost_client.langgraph.replays.nodes import async_only_nodes

        return bool(async_only_nodes(agent))
    return inspect.iscoroutinefunction(agent)


def _show(case: ReplayCase, done: int, total: int) -> None:
    parts = [f"{done}/{total}", case.verdict, *case.readings, case.why_not_run]
    if case.live_calls:
        parts.append(f"(really ran: {', '.join(case.live_calls)})")
    print(*filter(None, parts), case.url, flush=True)


def _figures(replay: Replay) -> dict[str, int]:
    different = sum(replay.counts[name] for name in ("changed", "dropped", "added"))
    return {**replay.counts, "different": different, **replay.readings}


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())
