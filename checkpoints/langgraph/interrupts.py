"""What a graph's own `interrupt()` waits for, in words."""

from checkpoints.content.display.phrases import gist
from checkpoints.content.display.sentences import joined
from checkpoints.content.parsing.values import Value

# The keys under which apps usually put the words for whoever answers.
_WORDS = ("question", "prompt", "message", "instruction", "description", "text")


def prompt_of(value: Value, limit: int) -> str:
    """The question in a masked interrupt value, cut to `limit` characters. It may be empty."""
    return _prompt(value, limit)[:limit] if value else ""


def _prompt(value: Value, limit: int) -> str:
    match value:
        case str():
            return value
        # The two forms of LangChain's `HumanInTheLoopMiddleware`.
        case {"action_requests": [_, *_] as calls}:
            return f"Approve {joined(_call(call, limit) for call in calls[:limit])}?"
        case {"type": "tool_approval"}:
            return f"Approve {_call(value, limit)}?"
        case dict():
            for key in _WORDS:
                if isinstance(words := value.get(key), str) and words.strip():
                    rest: Value = {name: each for name, each in value.items() if name != key}
                    return f"{words} ({gist(rest, limit)})" if rest else words
    return gist(value, limit)


def _call(call: Value, limit: int) -> str:
    match call:
        case {"name": str(name), "args": args}:
            return f"{name} ({gist(args, limit)})" if args else name
    return gist(call, limit)
