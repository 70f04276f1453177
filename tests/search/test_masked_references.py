"""No filter, hold, erasure or export lets a person guess a reference that is masked."""

import pytest

from audit.models import Entry
from checkpoints.models import Hold
from tests.content.samples import CARD

SECRET = "Qv7-tiger-Lm92xw"
OTHER_CARD = "5555555555554444"
PREVIEWS = "tenants/retail/erasures/previews"


def filed(agent, value):
    tags = dict.fromkeys(("customer", "case", "model", "version", "rule"), value)
    run = agent.start(value, user_id=value, tags=tags)
    agent.save(run, {"step": 1}, label=value).expect(201)
    agent.save(run, {"password": SECRET}).expect(201)
    return run


def reasons_of_reveals():
    reveals = Entry.objects.filter(event="content.revealed", stream__kind="run")
    return [each.content["reason"] for each in reveals.order_by("id")]


@pytest.mark.parametrize(("value", "is_found"), [(CARD, False), (SECRET, False), ("P-1", True)])
def test_filters_match_only_what_a_person_is_shown(agent, reviewer, value, is_found):
    filed(agent, value)

    for name in ("user_id", "run", "customer", "case", "model", "version", "rule"):
        assert bool(reviewer.get("runs", **{name: value}).results) == is_found, name
        assert agent.get("runs", **{name: value}).results, name
    # A card number in a label is stored masked, so there is nothing to guess.
    for name in ("user_id", "run", *(["label"] if value != CARD else [])):
        assert bool(reviewer.get("checkpoints", **{name: value}).results) == is_found, name
        assert agent.get("checkpoints", **{name: value}).results, name
    for name in ("model", "version", "rule"):
        bulk = reviewer.post("tenants/retail/bulk-jobs/previews", operation="stop", **{name: value})
        assert bool(bulk.expect(200).runs) == is_found, name


@pytest.mark.parametrize("scope", ["customer", "user_id"])
def test_a_card_is_refused_alike_whether_or_not_a_run_has_it(agent, reviewer, scope):
    filed(agent, CARD)

    def answers(card):
        named = {"scope": scope, "reference": card}
        asked = [
            reviewer.post("tenants/retail/holds", **named, reason="Dispute"),
            reviewer.post(PREVIEWS, **named),
            reviewer.post("tenants/retail/erasures", **named, reason="Asked"),
            reviewer.post("tenants/retail/exports", **{scope: card}),
        ]
        return [(each.response.status_code, each.response.json()["errors"]) for each in asked]

    assert answers(CARD) == answers(OTHER_CARD)
    assert all("may reveal" in str(errors) for _, errors in answers(CARD))


@pytest.mark.parametrize("guess", [SECRET, SECRET.lower()])
def test_a_secret_finds_nothing_to_erase_or_export(agent, reviewer, guess):
    filed(agent, SECRET)

    for scope in ("customer", "user_id"):
        named = {"scope": scope, "reference": guess}
        assert reviewer.post(PREVIEWS, **named).expect(200).runs == []
        assert reviewer.post(PREVIEWS, **named, reveal_reason="Why").refusal == (403, "forbidden")
        assert "No run" in reviewer.post("tenants/retail/exports", **{scope: guess}).response.text


@pytest.mark.parametrize("value", [CARD, SECRET])
def test_a_reveal_holds_erases_and_exports_by_it(agent, revealer, value):
    run, named = filed(agent, value), {"scope": "customer", "reference": value}

    preview = revealer.post(PREVIEWS, **named, reveal_reason="Look").expect(200)
    typed = {**named, "agent": "", "reveal_reason": "Page"}
    assert "1 run would be erased" in revealer.client.post("/erasures/new/", typed).text
    revealer.post("tenants/retail/erasures", **named, reason="x", reveal_reason="Erase").expect(202)
    revealer.post("tenants/retail/holds", **named, reason="Hold").expect(201)
    revealer.post("tenants/retail/holds", scope="case", reference="P-1", reason="No").expect(201)

    assert [each.run_id for each in preview.runs] == [run.run_id]
    assert reasons_of_reveals() == ["Look", "Page", "Erase", "Hold"]
    revealer.post("tenants/retail/exports", customer=value, reveal=True, reason="Pack").expect(202)


def test_picking_it_on_its_run_takes_no_reveal(agent, reviewer):
    address = f"/runs/{filed(agent, CARD).run_id}"

    assert "1 run would be erased" in reviewer.client.get(f"{address}/erase/?what=customer-1").text
    assert reviewer.client.get(f"{address}/customer/export/").status_code == 200
    reviewer.client.post(f"{address}/hold/", {"what": "customer-1", "reason": "Dispute"})

    assert Hold.objects.get().reference == CARD
    assert reasons_of_reveals() == []
