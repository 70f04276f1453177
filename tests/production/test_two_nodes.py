import json
import re
import runpy
import time
from types import SimpleNamespace

import pytest

from tests.client.line import Crash
from tests.client.officers import Officers
from tests.operations.scraping import Scrape
from tests.processes import ROOT, wait_until
from tests.production.cluster import NODES, WEB
from waypost_client import Review, Run, Waypost

pytestmark = pytest.mark.production

EXAMPLE = ROOT / "examples/card_fraud.py"
CHECKS = ["pull_signals", "apply_rules", "recommend"]


def test_the_reference_story_with_calls_alternating_between_nodes(cluster, capsys, monkeypatch):
    cluster.start(*NODES)
    example, calls = SimpleNamespace(**runpy.run_path(str(EXAMPLE))), []
    officers = Officers(cluster, "reviewer-1", "reviewer-2")
    policy = json.loads(EXAMPLE.with_name("card_fraud_policy.json").read_bytes())
    officers.set_policy(cluster.sign_in("admin-1"), "bank", policy)

    def agent():
        return Waypost(cluster.url, cluster.keys["fraud-triage"], transport=cluster.balancer())

    def take_the_alert():
        with agent() as waypost:
            waypost.drive(example.triage, user_id="u-17", run="alert-5521", input=example.ALERT)

    def calls_after_work():
        with agent() as waypost:
            waypost.work(example.triage, once=True)
        calls.extend(re.findall(r"^bank: (\w+)", capsys.readouterr().out, re.MULTILINE))
        return calls

    def kill_everything(*arguments, **options):
        cluster.kill()
        raise Crash

    with monkeypatch.context() as patch:
        patch.setattr(Run, "act", kill_everything)
        with pytest.raises(Crash):
            take_the_alert()
    cluster.start("redis", *NODES)
    take_the_alert()
    assert calls_after_work() == CHECKS

    reader = cluster.sign_in("reviewer-1")
    [review] = reader.get("/api/v1/reviews?status=pending").json()["results"]
    officers.decide(Review.parse(review), "approve")

    assert calls_after_work() == [*CHECKS, "block_card", "send_sms"]
    assert calls_after_work() == [*CHECKS, "block_card", "send_sms"]
    assert reader.get(f"/api/v1/runs/{review['run_id']}").json()["status"] == "finished"
    for node in WEB:
        scrape = Scrape(cluster.client(on=[node]))
        assert scrape.total("waypost_requests_total", method="POST") >= 3
    scraper = cluster.client()
    wait_until(lambda: not Scrape(scraper).total("waypost_unsealed_seconds"), "a seal")
    cluster.run("verify_log")


def test_a_key_revoked_on_one_node_is_refused_by_the_other(cluster):
    agent = cluster.client(cluster.keys["leaked"], on=["web-2"])
    admin = cluster.client(on=["web-1"])
    signed_in = cluster.sign_in("admin-1")
    admin.cookies, admin.headers = signed_in.cookies, signed_in.headers
    with cluster.connect("app") as database:
        [key_id] = database.execute(
            "SELECT k.id FROM tenants_agentkey k JOIN tenants_agent a ON a.id = agent_id "
            "WHERE name = 'leaked'"
        ).fetchone()
    assert agent.get("/api/v1/runs").status_code == 200

    assert admin.post(f"/admin/keys/{key_id}/", data={"do": "revoke"}).is_redirect

    assert agent.get("/api/v1/runs").status_code == 401


def test_the_nodes_share_one_limit_for_a_key(cluster):
    first, second = (cluster.client(cluster.keys["busy"], on=[node]) for node in WEB)
    assert second.get("/api/v1/runs").status_code == 200

    def used_up_on_one_and_refused_by_the_other():
        while first.get("/api/v1/runs").status_code != 429:
            pass
        return second.get("/api/v1/runs").status_code == 429 or time.sleep(1)

    # A minute may end, or Redis be slow. At this pace the second node's own count stays too low.
    wait_until(used_up_on_one_and_refused_by_the_other, "the limit")


def test_a_node_reports_the_requests_of_all_its_processes(cluster):
    def counted():
        scrape = Scrape(cluster.client(on=["web-1"]))
        return scrape.total("waypost_requests_total", route="/api/v1/runs", status="401")

    before, made = counted(), []

    def both_processes_have_answered():
        made.append(cluster.client(on=["web-1"]).get("/api/v1/runs"))
        files = (cluster.folder / "web-1/metrics").glob("*/*")
        return sum(b"401 /api/v1/runs\0" in each.read_bytes() for each in files) == 2

    wait_until(both_processes_have_answered, "each process to answer")

    assert [counted() for _ in range(3)] == [before + len(made)] * 3
