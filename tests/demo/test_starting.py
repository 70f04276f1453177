import re

import pytest

from audit.models import Entry
from tenants.models import Person, Tenant
from tests.processes import wait_until
from waypost.demo import past, prepare


def test_in_a_real_demo_an_approval_leads_the_live_agent_to_finish_the_run(unstarted_server):
    server = unstarted_server.start("--demo")
    password = wait_until(lambda: re.search(r"with the password (\S+)", server.log))[1]
    reviewer = server.sign_in("reviewer-1", password)
    [run] = reviewer.get("/api/v1/runs?case=FR-88213").json()["results"]
    [review] = reviewer.get(f"/api/v1/reviews?run_id={run['run_id']}").json()["results"]

    decision = {"decision": "approve", "digest": review["digest"]}
    reviewer.post(f"/api/v1/reviews/{review['review_id']}/decisions", json=decision)

    def finished():
        return reviewer.get("/api/v1/runs?case=FR-88213&status=finished").json()["results"]

    [run] = wait_until(finished, "the live agent to finish the run")
    state = reviewer.get(f"/api/v1/checkpoints/{run['head_id']}").json()["state"]
    assert (state["card_status"], state["sms"]) == ("blocked", {"status": "delivered"})
    assert "Traceback" not in server.log
    assert not server.data_dir.exists()


def test_a_first_start_that_is_cut_short_leaves_nothing_behind(db, monkeypatch):
    def power_cut(bank):
        assert Tenant.objects.exists()
        raise OSError

    monkeypatch.setattr(past, "stories", power_cut)

    with pytest.raises(OSError):  # noqa: PT011
        prepare()

    assert [model for model in (Tenant, Person, Entry) if model.objects.exists()] == []
