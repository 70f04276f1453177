"""In a long log, the daily check covers what is new, and all the rest within a week."""

from datetime import timedelta
from uuid import UUID

import pytest
import time_machine
from django.utils import timezone

from audit.database import drop_triggers
from audit.models import Entry, Leaf, Stream
from audit.seals import folder
from checkpoints.models import Checkpoint
from records.checks import schedule, whole_log
from records.models import Verification
from records.services.verification import verify_what_is_due
from tests.decrypting import decrypted
from tests.records.story import seal


@pytest.fixture
def next_day(tenant, run, monkeypatch):
    """After a first, full verification. It gives the next day's."""
    monkeypatch.setattr(schedule, "FEW_ENTRIES", 0)
    drop_triggers()
    with time_machine.travel(timezone.now()) as clock:

        def next_day(days=1):
            seal()
            clock.shift(timedelta(days=days, minutes=1))
            verify_what_is_due()
            return tenant.log.verifications.ended().first()

        assert next_day().is_full
        yield next_day


def part_of(run):
    return UUID(run.run_id).int * whole_log.PARTS >> 128


@pytest.fixture
def late_run(agent, next_day):
    """Its part has its turn in none of the next three days."""
    runs = (agent.start(f"alert-{number}") for number in range(2, 100))
    found = next(each for each in runs if part_of(each) > 3)
    assert not next_day().damage_count
    return found


def test_an_old_change_is_found_within_a_week_and_stays_found(next_day, late_run):
    changed = Checkpoint.objects.filter(run=late_run.run_id)
    changed.update(size=1)

    week = [next_day() for _ in range(6)]

    found = [bool(each.damage_count) for each in week]
    assert (found[0], found[-1], found) == (False, True, sorted(found))
    assert not week[found.index(True)].is_full
    assert next_day().damage == week[-1].damage


def test_every_part_has_been_checked_within_seven_days_also_after_a_pause(next_day):
    for days in (*[1] * 8, 5, 1):
        last = next_day(days)
        assert not last.is_full
        assert last.ended_at - last.all_checked_since <= timedelta(days=6)


def test_a_run_is_read_only_in_its_turn_or_when_it_has_new_entries(agent, next_day, late_run):
    with decrypted() as sizes:
        next_day()
    assert not any(late_run.run_id in name for name in sizes)

    agent.save(late_run, {"step": 2}).expect(201)
    Checkpoint.objects.filter(run=late_run.run_id, seq=1).update(size=1)
    assert "differs from the log in: size" in next_day().damage[0][0]


def test_of_a_long_stream_only_the_new_entries_are_read(agent, next_day, late_run, monkeypatch):
    monkeypatch.setattr(whole_log, "LONG_STREAM", 1)
    agent.save(late_run, {"step": 2}).expect(201)
    with decrypted() as sizes:
        assert not next_day().damage_count
    last = Stream.objects.get(id=late_run.run_id).length
    read = [name for name in sizes if name.startswith(f"stream {late_run.run_id} entry")]
    assert read == [f"stream {late_run.run_id} entry {last}"]

    agent.save(late_run, {"step": 3}).expect(201)
    Entry.objects.filter(stream=late_run.run_id, seq=last + 1).update(actor_name="someone else")
    assert "was changed" in next_day().damage[0][0]


@pytest.mark.parametrize("what", ["leaf", "seal"])
def test_damage_to_the_new_part_of_the_tree_is_found_the_next_day(agent, tenant, next_day, what):
    next_day()
    agent.start("new")
    seal()
    if what == "leaf":
        Leaf.objects.filter(pk=tenant.log.entries.latest("id").id).delete()
    else:
        origin = tenant.log.origins.get()
        folder.path_of(origin, folder.last_number(origin)).unlink()
    with time_machine.travel(timezone.now() + timedelta(days=1, minutes=1)):
        verify_what_is_due()

    last = tenant.log.verifications.ended().first()
    assert (last.is_full, bool(last.damage_count)) == (False, True)


def test_changed_progress_leads_to_a_full_check(next_day):
    last = next_day()
    last.progress["fields"][0][6] = timezone.now().isoformat()
    Verification.objects.filter(id=last.id).update(progress=last.progress)

    assert next_day().is_full


def test_a_partial_check_is_not_told_as_a_whole_one(next_day, auditor):
    next_day()
    auditor.client.force_login(auditor.row)

    told = auditor.get("tenants/retail/verification")
    assert (told.full, told.all_checked_since < told.verified_at) == (False, True)
    assert "New entries and a part of the rest" in auditor.client.get("/log/verification/").text
    for page in ("/log/verification/", "/oversight/"):
        shown = auditor.client.get(page).text
        assert "No damage" in shown
        assert "The record is whole" not in shown

    auditor.post("tenants/retail/verification").expect(202)
    verify_what_is_due()
    assert auditor.get("tenants/retail/verification").full is True
