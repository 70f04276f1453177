"""The Actions page and its route."""

import pytest

from audit.models import Entry
from checkpoints.actions import queries, services
from checkpoints.actions.pages import action_list
from checkpoints.events import Event
from tests.actions.steps import act, answered, download, ids, ids_on, link, listed, open_list
from tests.pages.runs import CARD, words

pytestmark = pytest.mark.usefixtures("policy")
SECRET = "Qv7zkTm2-xw94Lpr"


def test_each_filter_narrows_the_page_and_the_route_alike(agent, other_agent, reviewer, colleague):
    done, failed = act(agent, "pay", amount=1), act(other_agent, "pay", ok=False, amount=2)
    busy, unknown = act(agent, "pay_out", ok=None), act(agent, "pay_out", ok=None)
    resumed = act(agent, "pay_out", ok=None)
    reviewer.stop(unknown.run).expect(200, 201)
    agent.resume(resumed.run).expect(200)
    edited, rejected, waiting = (act(agent, "refund", amount=n) for n in (600, 700, 6000))
    reviewer.edit(edited.review, amount=550).expect(201)
    colleague.reject(rejected.review).expect(201)
    disputed = act(agent, "pay_in")
    agent.report(disputed, False, error="Bounced")

    for filters, expected in [
        ({"name": "pay"}, [done, failed]),
        ({"name": "pay", "agent": "dispute-resolver"}, [failed]),
        ({"status": "done"}, [done, disputed]),
        ({"status": "in_progress"}, [busy]),
        ({"status": "outcome_unknown"}, [unknown, resumed]),
        ({"status": "disputed"}, [disputed]),
        ({"status": "edited"}, [edited]),
        ({"status": "rejected_or_edited"}, [edited, rejected]),
        ({"status": "void"}, []),
        ({"rule": "Large refunds"}, [waiting]),
        ({"decided_by": "reviewer-2"}, [rejected]),
    ]:
        assert listed(reviewer, **filters) == answered(reviewer, **filters) == ids(*expected)
    assert listed(reviewer, name="Pay out") == ids(busy, unknown, resumed)


def test_someone_who_decides_often_is_found_too(agent, reviewer, colleague, monkeypatch):
    monkeypatch.setattr(queries, "_FEW_DECISIONS", 0)
    both, other = act(agent, "refund", amount=6000), act(agent, "refund", amount=600)
    for person, claim in ((reviewer, both), (colleague, both), (colleague, other)):
        person.approve(claim.review).expect(201)

    assert answered(reviewer, decided_by="reviewer-1") == ids(both)


def test_days_and_times_narrow_by_the_claim(agent, reviewer, later):
    old = act(agent, "pay")
    later(days=3)
    new = act(agent, "pay")
    at = reviewer.get(f"actions/{new.action_id}").claimed_at

    assert answered(reviewer, since=at) == listed(reviewer, since=at[:10]) == ids(new)
    assert answered(reviewer, until=at) == ids(old)


@pytest.mark.parametrize("where", ["", "amount > 0"])
@pytest.mark.parametrize("added_unasked", [1, 500])
def test_pages_go_both_ways(agent, run, reviewer, monkeypatch, where, added_unasked):
    monkeypatch.setattr(action_list, "PAGE", 2)
    monkeypatch.setattr(action_list, "_ADDED_UNASKED", added_unasked)
    every = ids(*(act(agent, "pay", run=run, amount=n + 1) for n in range(5)))

    first = open_list(reviewer, where=where)
    second = reviewer.client.get(link(first, "Older"))
    third = reviewer.client.get(link(second, "Older"))

    assert [*map(ids_on, (first, second, third))] == [every[:2], every[2:4], every[4:]]
    assert ("Newer" in first.text, "Older" in third.text) == (False, False)
    assert ids_on(reviewer.client.get(link(third, "Newer"))) == every[2:4]


def test_a_comparison_takes_what_would_be_released_and_counts_what_it_cannot(agent, reviewer):
    _, large = act(agent, "pay", amount=500), act(agent, "pay", amount=500.01)
    reviewer.edit(act(agent, "refund", amount=900).review, amount=400).expect(201)
    act(agent, "pay", amount=int(CARD))
    act(agent, "pay", total=700)

    page = open_list(reviewer, where="amount > 500")

    assert ids_on(page) == ids(large)
    assert "2 of 5 actions could not be compared" in words(page)
    assert "include amount, total." in words(open_list(reviewer, where="amuont > 5"))


def test_a_field_with_a_like_name_is_offered_and_not_compared(agent, reviewer):
    claim = act(agent, "pay", amount_eur=900)

    page = open_list(reviewer, where="amount>500")

    assert (ids_on(page), 'value="amount_eur &gt; 500"' in page.text) == ([], True)
    # A browser sends the box, and then the button that was pressed.
    assert listed(reviewer, where=["amount>500", "amount_eur > 500"]) == ids(claim)


@pytest.mark.parametrize("filters", [{"name": "pay_out"}, {"where": "amount > 500"}])
def test_all_results_of_every_page_can_be_acted_on(agent, reviewer, monkeypatch, filters):
    monkeypatch.setattr(action_list, "PAGE", 1)
    chosen = [act(agent, "pay_out", amount=900) for _ in range(3)]
    other = act(agent, "pay", amount=1)
    address = open_list(reviewer, **filters).redirect_chain[-1][0]

    preview = reviewer.client.post(address, {"act": "stop"}, follow=True)

    assert [each.run.run_id in preview.text for each in (*chosen, other)] == [True] * 3 + [False]


def test_what_was_typed_is_kept_in_the_box_and_reaches_no_address_or_entry(agent, reviewer):
    act(agent, "pay", payee="Okafor")

    page, unclear = (open_list(reviewer, where=each) for each in ("payee = Okafor", "payee Okafor"))

    assert len(ids_on(page)) == 1
    assert "Okafor" not in str(page.redirect_chain) + link(page, "Download CSV")
    assert (unclear.status_code, 'value="payee Okafor"' in unclear.text) == (400, True)
    entries = reviewer.row.stream_in(reviewer.tenant).entries.all()
    assert "Okafor" not in str([each.content for each in entries])


def test_a_secret_that_is_learnt_later_matches_no_name_comparison_or_sum(agent, run, reviewer):
    act(agent, f"pay {SECRET}", run=run, memo=SECRET, amount=73019462)
    filters = [{"name": f"pay {SECRET}"}, {"where": f"memo = {SECRET}"}, {"where": "amount > 1"}]
    assert [len(listed(reviewer, **each)) for each in filters] == [1, 1, 1]

    agent.save(run, {"password": SECRET, "pin": "73019462"}).expect(201)

    assert [listed(reviewer, **each) for each in filters] == [[], [], []]
    assert answered(reviewer, name=f"pay {SECRET}") == []
    assert "1 amount left out" in words(page := open_list(reviewer))
    assert SECRET not in page.text + str(download(reviewer))


def test_a_restricted_run_leaves_no_trace(agent, other_agent, reviewer, colleague, third):
    act(agent, "pay", amount=1)
    before = words(open_list(colleague))
    hidden = act(other_agent, "refund_quietly", amount=6000)
    reviewer.reject(hidden.review).expect(201)
    reviewer.post(f"runs/{hidden.run.run_id}/grants", people=["reviewer-3"]).expect(200)

    assert words(page := open_list(colleague)) == before
    assert "refund_quietly" not in page.text
    assert "compared" not in words(open_list(colleague, where="amount > 0"))
    assert (len(answered(colleague)), len(answered(reviewer))) == (1, 2)


def test_totals_keep_statuses_apart_so_a_dry_run_is_not_done(agent, reviewer):
    paid = act(agent, "pay", amount=0.1, currency="EUR")
    act(agent, "pay", amount=1200.2, currency="EUR")
    fork = reviewer.fork(reviewer.checkpoint(paid.run, 1)).expect(201)
    agent.claim(agent.start(fork.name, fork.user_id), "pay", amount=7, currency="EUR")

    text = words(open_list(reviewer))

    assert "Totals of 3 actions Done 2 Would have done 1" in text
    assert "Pay2 Amount 1,200.3 EUR1 Amount 7 EUR" in text
    sums = [(row["Status"], row["Sum"]) for row in download(reviewer, "Download the totals")]
    assert [each for each in sums if each[1]] == [("Would have done", "7"), ("Done", "1200.3")]


def test_the_csv_is_whole_masked_and_safe(agent, reviewer, monkeypatch):
    monkeypatch.setattr(action_list, "PAGE", 1)
    note = "word " * 500
    claim = act(agent, "refund", amount=600.25, currency="EUR", card=CARD, note=note)
    reviewer.approve(claim.review).expect(201)
    act(agent, "=cmd()", amount=700)
    act(agent, "pay", amount=1)

    formula, refund = download(reviewer, where="amount > 500")

    assert formula["Action"] == "'=cmd()"
    cells = [refund[name] for name in ("Amount", "Currency", "Decided by")]
    assert cells == ["600.25", "EUR", "reviewer-1"]
    assert (note in refund["Parameters"], CARD in str(refund)) == (True, False)


def test_past_the_limit_nothing_partial_is_given(agent, run, reviewer, monkeypatch):
    for name in ("pay", "pay", "pay_out"):
        act(agent, name, run=run, amount=act.runs)
    monkeypatch.setattr(action_list, "_ADDED_UNASKED", 1)
    asked = reviewer.client.get(link(open_list(reviewer), "Show totals"))
    assert "Totals of 3 actions" in words(asked)
    monkeypatch.setattr(services, "MOST_READ", 2)

    refused = open_list(reviewer, where="amount > 0")

    assert (refused.status_code, "fewer days" in refused.text) == (400, True)
    assert reviewer.client.get("/actions/?format=csv").status_code == 400
    assert "Totals of" not in reviewer.client.get("/actions/?totals=1").text
    assert len(listed(reviewer, where="amount > 0", name="pay")) == 2


def test_every_action_that_was_compared_is_logged(agent, reviewer):
    claims = act(agent, "pay", amount=1), act(agent, "pay", amount=900)

    listed(reviewer, where="amount > 500")

    assert Entry.objects.filter(event=Event.LISTED).latest("id").content["ids"] == ids(*claims)


def test_nothing_empty_is_shown(agent, reviewer):
    assert "Filter actions" not in reviewer.client.get("/actions/").text
    act(agent, "close_account")

    text = words(reviewer.client.get("/actions/"))

    assert [each for each in ("Rule", "Decided by", "Agent") if each in text] == []
