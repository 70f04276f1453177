"""What a series of states makes of a conversation. `folding.short` explains the notation."""

import random

import pytest

from checkpoints.content.conversations import units
from tests.conversations.folding import Folded, chat, in_short, message

CASES = {
    "growth": ("u:1 | u:1 c:x | u:1 c:x r:x:R a:2", "u:1 a:(R) a:2"),
    "a sliding window": ("s:S u:1 a:2 | s:S a:2 u:3 | s:S u:3 a:4", "s:S u:1- a:2- u:3 a:4"),
    "trimming the middle": ("u:1 a:2 u:3 a:4 | u:1 a:4 u:5", "u:1 a:2- u:3- a:4 u:5"),
    "a summary": ("s:S u:1 a:2 u:3 | s:S u:sum u:3 a:4", "s:S u:1- a:2- u:3 u:sum+ a:4"),
    "a summary of everything": ("u:1 a:2 | u:Summary:all u:3", "u:1- a:2- u:Summary:all+ u:3"),
    "a rewrite": ("a:1 u:no a:2 | a:1 u:yes a:2 u:3", "a:1 u:no>yes a:2 u:3"),
    "a rewrite of the last": ("a:1 u:no | a:1 u:yes a:2", "a:1 u:no>yes a:2"),
    "a rewrite of the first": ("u:no a:1 | u:yes a:1", "u:no>yes a:1"),
    "a rewrite into later words": ("u:no a:1 u:yes | u:yes a:1 u:yes", "u:no>yes a:1 u:yes"),
    "a user's words made longer": ("a:1 u:no | a:1 u:now", "a:1 u:no>now"),
    "a planted yes": ("u:1 a:2 a:3 | u:1 a:2 u:yes a:3", "u:1 a:2 a:3 u:yes+"),
    "a cleared result": ("c:x r:x:R a:1 | c:x r:x:gone a:1", "a:(R>gone) a:1"),
    "a result made up later": ("c:x u:1 | c:x r:x:R u:1", "a:(>R) u:1"),
    "other arguments": ("u:1 c:x:A | u:1 c:x:B r:x:R", "u:1 a:()- a:(R)"),
    "streaming": ("u:1 a:He | u:1 a:Hel | u:1 a:Hello u:2", "u:1 a:Hello u:2"),
    "streaming in a window": ("u:1 a:He | a:Hello u:2", "u:1- a:Hello u:2"),
    "a changing prompt": ("s:A u:1 | s:B u:1 a:2 | s:C u:1 a:2 u:3", "s:A>B>C u:1 a:2 u:3"),
    "a reminder kept last": ("u:1 s:R | u:1 a:2 u:3 s:R", "u:1 s:R a:2 u:3"),
    "yes twice": ("u:yes | u:yes a:1 | u:yes a:1 u:yes", "u:yes a:1 u:yes"),
    "yes twice in a window": ("u:yes a:1 | a:1 u:yes | u:yes a:2", "u:yes- a:1- u:yes a:2"),
    "one call id twice": ("c:x r:x:A | c:x r:x:A c:x | c:x r:x:A c:x r:x:B", "a:(A) a:(B)"),
    "only the newest": ("u:yes | c:x | r:x:R | u:yes", "u:yes- a:(R)- u:yes"),
    "only the newest two": ("u:1 a:2 | u:yes a:3 | u:yes a:4", "u:1- a:2- u:yes- a:3- u:yes a:4"),
    "none for a while": ("u:1 a:2 | | u:1 a:2 u:3", "u:1 a:2 u:3"),
    "a part for a while": ("u:1 a:2 u:3 | u:3 | u:1 a:2 u:3 a:4", "u:1 a:2 u:3 a:4"),
    "others for a while": ("u:1 a:2 u:3 | u:x | u:1 a:2 u:3 a:4", "u:1 a:2 u:3 u:x- a:4"),
    "rare saves": ("s:S u:1 a:2 | s:S u:5 a:6", "s:S u:1- a:2- u:5 a:6"),
    "rare saves that keep the task": ("u:0 a:1 u:2 | u:0 a:5 u:6", "u:0 a:1- u:2- a:5 u:6"),
    "a result without its call": ("r:x:R u:1", "a:(R) u:1"),
}  # fmt: skip


@pytest.mark.parametrize(("states", "turns"), CASES.values(), ids=CASES)
def test_states_are_merged(states, turns):
    assert str(Folded(*states.split("|"))) == turns


def test_ids_and_bookkeeping_are_no_rewrite():
    plain = chat("u:1 c:x r:x:R a:2")["messages"]
    kept = [each | {"id": f"m{at}", "usage": {"tokens": 3}} for at, each in enumerate(plain)]

    assert str(Folded(plain, kept, [*kept, "u:3"])) == "u:1 a:(R) a:2 u:3"


def test_an_earlier_checkpoint_shows_a_turn_as_it_stood_then():
    folded = Folded("u:no a:He", "u:no a:Hello c:x", "u:yes a:Hello c:x r:x:R", "c:x r:x:R")

    assert [in_short(folded.turns(seq)) for seq in (1, 2, 3)] == [
        "u:no a:He",
        "u:no a:Hello a:()",
        "u:no>yes a:Hello a:(R)",
    ]


def test_chunks_that_are_saved_one_by_one_make_one_turn():
    chunks = [{"type": "AIMessageChunk", "id": "1", "content": each} for each in ("a", "b", "a")]
    states = [["u:1", *chunks[:end]] for end in (1, 2, 3)]

    assert str(Folded(*states, ["u:1", *chunks, "u:2"], [*chunks, "u:2", "a:3"])) == (
        "u:1- a:aba u:2 a:3"
    )


def queued(messages, *waiting):
    return chat(messages) | {"new_messages": waiting, "messages_digest": "0"}


def test_a_waiting_message_is_one_turn_from_when_it_came():
    folded = Folded("u:yes c:x", queued("u:yes c:x", "yes"), queued("u:yes c:x r:x:R a:1", "yes"))
    folded.save("u:yes c:x r:x:R a:1 u:yes a:2")

    assert str(folded) == "u:yes a:(R) u:yes a:1 a:2"
    assert folded.turns()[2].seq == 2


def test_waiting_messages_that_the_framework_joins_stay_the_turns_they_were():
    folded = Folded(queued("", "1"), queued("", "1", "2"), ["u:1\n\n2", "a:3"])

    assert str(folded) == "u:1 u:2 a:3"


def test_a_refused_message_stays_and_is_new_when_it_is_sent_again():
    assert str(Folded("a:1", queued("a:1", "2"), "a:1", queued("a:1", "2"))) == "a:1 u:2- u:2"


def test_a_subgraph_shares_its_parents_turns_and_its_task_is_not_the_users():
    folded = Folded("u:1").save("u:1 c:x r:x:R", "a:1").save("u:task a:4", "b:2")
    folded.save("u:1 c:x r:x:R a:2", "a:1").save("u:1 a:2 u:3")

    assert str(folded) == "u:1 a:(R) u:task+ a:4 a:2 u:3"


def test_only_changed_messages_are_read(monkeypatch):
    messages = [f"{'ua'[at % 2]}:{at}" for at in range(300)]
    folded, read, units_of = Folded(["s:A", *messages]), [], units.units_of
    monkeypatch.setattr(units, "units_of", lambda new, *_: read.extend(new) or units_of(new))

    folded.save(["s:B", *messages[5:], "u:new"])

    assert read == [message("s:B"), message("u:new")]


@pytest.mark.parametrize("seed", range(60))
def test_no_message_that_was_saved_is_lost_or_doubled(seed):
    """The model is the list of all that was said. The agent keeps at least its last exchange."""
    chance = random.Random(seed)
    said, held, folded, prompt = [], [], Folded(), "s:0"
    for step in range(25):
        words = f"u:{chance.choice(['yes', 'no', step])}"
        calls = chance.choice([[], ["c:x", f"r:x:{chance.choice(['ok', step])}"]])
        said += [words, *[f"a:({each[4:]})" for each in calls[1:]], f"a:{step}."]
        for each in [words, *calls, f"a:{step}."]:
            if each[0] == "a" and chance.random() < 0.3:
                folded.save([prompt, *held, each[:-1]])
            held.append(each)
            if each[0] == "a" or chance.random() < 0.6:
                folded.save([prompt, *held])
        cut = chance.randrange(max(len(held) - 3, 1))
        match chance.randrange(8):
            case 0:
                held = held[cut:]
            case 1:
                held = held[: cut // 2] + held[cut:]
            case 2 if cut > 1:
                held = [f"u:sum{step}", *held[cut:]]
            case 3:
                held = ["r:x:gone" if each[0] == "r" else each for each in held[:cut]] + held[cut:]
            case 4:
                prompt = f"s:{step}"
            case 5:
                folded.save({"step": step})

    own = [turn for turn in folded.turns()[1:] if not turn.inserted]
    assert [
        f"{turn.role[0]}:{turn.text}" + "".join(f"({call.result})" for call in turn.calls)
        for turn in own
    ] == said
    assert all(turn.text.startswith("sum") for turn in folded.turns() if turn.inserted)


def test_geminis_history_is_read_though_each_chunk_is_a_message():
    def said(role, **part):
        return {"role": role, "parts": [part]}

    history = [
        said("user", text="1"),
        said("model", text="He"),
        said("model", text="llo"),
        said("user", text="2"),
        said("model", functionCall={"name": "look", "args": {}}),
        said("user", functionResponse={"name": "look", "response": {"at": "X"}}),
        said("model", text="3"),
    ]

    folded = Folded(*(history[:end] for end in range(1, 8)), history[3:])

    assert str(folded) == "u:1- a:Hello- u:2 a:({'at': 'X'}) a:3"
