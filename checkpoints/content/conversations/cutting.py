"""Make the state that an agent which saves once a turn had, when the user's message came."""

from checkpoints.content.conversations.finding import find_conversation
from checkpoints.content.conversations.turns import read_turns
from checkpoints.content.display.page_pointers import Path
from checkpoints.content.parsing.values import Value, same_meaning


def cut_after_user(
    state: Value, before: Value, text: str, *, later_user_turns: int, is_first_new: bool
) -> Value:
    """The state with its messages ending at the user's `text`. None if that would not be sound.

    Any other field may tell what the agent went on to do, so those come from the state `before`.
    They fit only the first of the turns that were saved together, unless they did not change.
    """
    found = find_conversation(state)
    if found is None or found.queued:
        return None
    turns = read_turns(found.messages)
    users = [turn for turn in turns if turn.role == "user" and not turn.inserted]
    if len(users) <= later_user_turns or (user := users[-1 - later_user_turns]).text != text:
        return None
    # Some formats keep a whole exchange in one message.
    if any(turn.position == user.position and turn.role == "assistant" for turn in turns):
        return None
    messages = found.messages[: user.position + 1]
    cut, earlier = _with(state, found.path, messages), _with(before, found.path, messages)
    if cut is None or _holds_only(state, found.path):
        return cut
    return earlier if earlier is not None and (is_first_new or same_meaning(cut, earlier)) else None


def _with(state: Value, path: Path, messages: list[Value]) -> Value:
    """None if the path does not lead to a list, as when the messages are JSON in a string."""
    if not path:
        return messages if isinstance(state, list) else None
    if not isinstance(state, dict):
        return None
    inner = _with(state.get(str(path[0]), [] if len(path) == 1 else {}), path[1:], messages)
    return None if inner is None else {**state, str(path[0]): inner}


def _holds_only(state: Value, path: Path) -> bool:
    if not path:
        return True
    return (
        isinstance(state, dict) and len(state) == 1 and _holds_only(state[str(path[0])], path[1:])
    )
