import json

import pytest
from django.core.management import CommandError

from audit.models import Entry
from tests.records.story import command, seal


def fetch(person, **filters):
    response = person.client.get("/api/v1/tenants/retail/feed", filters)
    assert (response.status_code, response["Content-Type"]) == (200, "application/jsonl")
    return [json.loads(line) for line in response.content.splitlines()]


def test_following_the_cursor_gives_every_sealed_entry_once_and_no_content(story, reviewer, tenant):
    sealed, lines = tenant.log.entries.count(), fetch(reviewer, limit=7)
    while more := fetch(reviewer, limit=7, cursor=lines[-1]["cursor"]):
        lines += more

    assert [line["index"] for line in lines] == list(range(sealed))
    assert len({(line["entry"]["stream"], line["entry"]["seq"]) for line in lines}) == sealed
    assert not any(word in str(lines) for word in ("C-20418", "u-17", "Rules applied", "alert-1"))


def test_without_a_grant_a_restricted_run_leaves_only_hashes(story, reviewer, auditor):
    granted, other = fetch(reviewer), fetch(auditor)

    assert [line["leaf"] for line in other] == [line["leaf"] for line in granted]
    assert story.secret in str(granted)
    assert story.secret not in str(other)
    assert {line["format"] for line in other} == {1}
    assert {line.get("absent") for line in other} == {None, "withheld"}


def test_a_removed_entry_keeps_its_line(story, reviewer):
    Entry.objects.filter(stream=story.run, seq=2).delete()

    assert [line["absent"] for line in fetch(reviewer) if not line["entry"]] == ["missing"]


def test_the_command_keeps_its_place_and_an_idle_log_comes_to_rest(agent, run, tmp_path):
    def new_events():
        seal()
        printed = command("log_feed", "--tenant", "retail", "--cursor-file", tmp_path / "cursor")
        return [json.loads(line)["entry"]["event"] for line in printed.splitlines()]

    assert new_events()[0] == "tenant.created"
    agent.save(run, 2)

    assert new_events() == ["feed.read", "checkpoint.saved"]
    assert new_events() == ["feed.read"]
    assert new_events() == []


@pytest.mark.parametrize("cursor", ["17", "1:-1", "1:9999", "2:0", "1:" + "9" * 30])
def test_a_cursor_that_the_feed_did_not_give_is_refused(auditor, cursor):
    seal()

    assert "cursor" in auditor.get("tenants/retail/feed", cursor=cursor).expect(400).errors
    with pytest.raises(CommandError, match="cursor"):
        command("log_feed", "--tenant", "retail", "--cursor", cursor)
