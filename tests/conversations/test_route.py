from urllib.parse import parse_qsl, urlsplit

from tests.conversations.steps import long_chat, row, save


def conversation(person, run, **query):
    return person.get(f"runs/{run.run_id}/conversation", **query)


def test_a_person_reads_turns_with_their_calls_and_the_read_is_logged(agent, run, auditor):
    first = save(agent, run, "s:S u:no c:x:Oslo")
    second = save(agent, run, ["u:yes", "c:x:Oslo", "r:x:Error: closed", "a:Sorry"])

    system, user, call, reply = conversation(auditor, run).expect(200).results

    assert (system.n, system.role, system.trimmed) == (1, "system", True)
    assert (user.text, [each.text for each in user.rewrites]) == ("no", ["yes"])
    assert [(each.name, each.arguments, each.result, each.error) for each in call.calls] == [
        ("look", {"at": "Oslo"}, "Error: closed", True)
    ]
    assert (call.checkpoint_id, reply.checkpoint_id) == (first.checkpoint_id, second.checkpoint_id)
    assert (
        row(run).stream.entries.filter(event="run_part.read", actor_id=auditor.row.id).count() == 1
    )


def test_it_is_paged_oldest_first_while_the_chat_goes_on(agent, run, auditor):
    save(agent, run, long_chat(101))
    first = conversation(auditor, run)
    save(agent, run, long_chat(103))

    second = conversation(auditor, run, **dict(parse_qsl(urlsplit(first.next).query)))

    assert [turn.n for turn in first.results + second.results] == [*range(1, 104)]
    assert second.next is None
    assert conversation(auditor, run, cursor="7").http == 400


def test_a_secret_is_masked_in_turns_that_the_state_no_longer_holds(agent, run, auditor):
    secret = "Tr0ub4dor-and-3"
    told = {"role": "assistant", "content": "Noted", "reasoning_content": f"It is {secret}"}
    save(agent, run, [f"u:password={secret}", told, f"c:x:{secret}", f"r:x:Got {secret}"])
    save(agent, run, [f"u:Use {secret}", told, f"c:x:{secret}", f"r:x:{secret}"], "u:Thanks")

    reply = conversation(auditor, run)

    assert len(reply.results) == 4
    assert secret.encode() not in reply.response.content


def test_odd_text_and_a_run_without_messages(agent, run, auditor):
    assert conversation(auditor, run).results == []

    save(agent, run, ["u:\ud83d \x00"], ["u:\ud83d \x00", "a:2"])

    assert [turn.text for turn in conversation(auditor, run).results] == ["\ud83d \x00", "2"]
