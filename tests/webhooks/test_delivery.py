import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.utils import timezone
from django.utils.http import http_date

from audit.models import Entry
from tenants import tasks
from tenants.models import Delivery, Webhook
from tenants.services import outbox
from tenants.services.webhooks import encrypt_stored_tokens
from tests.pages.editing import edit
from tests.processes import ROOT, TIMEOUT_SECONDS, free_port, wait_until
from tests.records.story import damage
from tests.webhooks.conftest import add, send, types


@pytest.fixture
def clock():
    with time_machine.travel(timezone.now()) as clock:
        yield clock


def test_a_receiver_that_was_down_gets_every_event(admin, new_receiver, agent, run, clock):
    receiver = new_receiver()
    hook = add(admin.client, receiver.url)
    asked = {agent.claim(run, f"refund-{number}").review.review_id for number in range(4)}
    send()
    assert "The connection was refused" in admin.client.get(hook.url).text
    for _ in range(10):
        clock.shift(timedelta(days=7))
        send()
        tasks.prune_deliveries()

    receiver.listen()
    clock.shift(timedelta(minutes=15))
    send()
    got = [event["data"]["review_id"] for event in receiver.events(hook.secret)]
    assert sorted(got) == sorted(asked)


def test_the_wait_doubles_with_jitter_up_to_a_quarter_of_an_hour(hook, receiver, agent, run, clock):
    receiver.status = 500
    agent.claim(run, "refund")
    waits = []
    for attempt in range(1, 11):
        send()
        assert len(receiver.requests) == attempt
        delivery = Delivery.objects.get()
        waits.append((delivery.next_try_at - delivery.tried_at).total_seconds())
        clock.move_to(delivery.next_try_at + timedelta(seconds=1))

    longest = [5, 10, 20, 40, 80, 160, 320, 640, 900, 900]
    shares = [wait / most for wait, most in zip(waits, longest, strict=True)]
    assert all(0.8 <= share <= 1 for share in shares)
    assert len(set(shares)) > 5
    assert len({request.headers["webhook-id"] for request in receiver.requests}) == 1


def test_a_receiver_that_is_gone_pauses_its_webhook(hook, receiver, admin, agent, run, clock):
    receiver.status = 410
    agent.claim(run, "refund")
    agent.claim(run, "block")
    send()
    clock.shift(timedelta(minutes=20))
    send()

    assert len(receiver.requests) == 1
    assert Entry.objects.get(event="webhook.paused").actor_kind == "system"
    assert damage() == ""
    admin.client.force_login(admin.row)
    assert "because the receiver answered 410 Gone" in admin.client.get(hook.url).text

    receiver.status = 204
    admin.client.post(hook.url, {"do": "resume"})
    send()
    assert not Delivery.objects.waiting().exists()


@pytest.mark.parametrize("status", [410, 429])
def test_an_answer_from_an_address_that_was_replaced_holds_nothing_up(
    hook, receiver, new_receiver, admin, agent, run, monkeypatch, status
):
    def post_while_it_moves(*message):
        monkeypatch.undo()
        outcome = outbox.post(*message)
        edit(admin.client, f"{hook.url}change/", {"address": moved.url, "events": ["review.asked"]})
        return outcome

    moved = new_receiver().listen()
    receiver.status, receiver.headers = status, {"Retry-After": "3600"}
    monkeypatch.setattr(outbox, "post", post_while_it_moves)
    agent.claim(run, "refund")
    send()

    webhook = Webhook.objects.get()
    assert (webhook.address, webhook.paused, webhook.retry_after) == (f"{moved.url}/", False, None)


@pytest.mark.parametrize("status", [429, 500, 503])
@pytest.mark.parametrize("as_a_date", [False, True])
def test_retry_after_holds_back_every_message(hook, receiver, agent, run, clock, status, as_a_date):
    asked = http_date(timezone.now().timestamp() + 7200) if as_a_date else "7200"
    receiver.status, receiver.headers = status, {"Retry-After": asked}
    agent.claim(run, "refund")
    send()
    receiver.status = 204
    agent.claim(run, "block")

    clock.shift(timedelta(minutes=118))
    send()
    assert len(receiver.requests) == 1

    clock.shift(timedelta(minutes=6))
    send()
    assert len(receiver.requests) == 3


@pytest.mark.parametrize(
    ("asked", "seconds"),
    [("soon", 5), ("-9", 5), ("²", 5), ("Sun, 06 Nov 1994 08:49:37 GMT", 5), ("9" * 5000, 86_400)],
    ids=lambda value: str(value)[:10],
)
def test_an_odd_retry_after_is_ignored_or_cut_to_a_day(hook, receiver, agent, run, asked, seconds):
    receiver.status, receiver.headers = 503, {"Retry-After": asked}
    agent.claim(run, "refund")
    send()

    delivery = Delivery.objects.get()
    waited = (delivery.next_try_at - delivery.tried_at).total_seconds()
    assert waited == pytest.approx(seconds, rel=0.2)


def test_an_admin_sees_the_wait_that_was_asked_for_and_can_end_it(
    hook, receiver, admin, agent, run
):
    receiver.status, receiver.headers = 429, {"Retry-After": "3600"}
    agent.claim(run, "refund")
    send()
    assert "asked to be sent nothing until" in admin.client.get(hook.url).text

    receiver.status = 204
    admin.client.post(hook.url, {"do": "retry"})
    send()

    assert not Delivery.objects.waiting().exists()


@pytest.mark.parametrize("target", ["/services/T01/{}", "/hook?team=7&code={}"])
def test_a_token_in_an_address_is_sent_and_never_shown(admin, receiver, agent, run, target):
    token, paths = "q7Zr2Lk9Xw4Tn8Vb3Hs6Jd1M", []
    receiver.meanwhile = lambda handler: paths.append(handler.path)
    hook = add(admin.client, receiver.url + target.format(token))
    shown = receiver.url + target.format("••••••••")
    changed = {"address": shown, "events": ["review.asked"]}
    assert edit(admin.client, f"{hook.url}change/", changed).status_code == 302
    refused = edit(admin.client, f"{hook.url}change/", changed | {"address": f"{shown}x"})
    assert "paste the whole address" in refused.text

    agent.claim(run, "refund")
    send()

    assert paths == [target.format(token)]
    assert Webhook.objects.get().address == shown
    assert token not in str([entry.content for entry in Entry.objects.all()])
    assert damage() == ""


def test_an_upgrade_encrypts_a_token_that_was_stored_plain(hook, receiver, agent, run):
    target, paths = "/services/T01/q7Zr2Lk9Xw4Tn8Vb3Hs6Jd1M", []
    receiver.meanwhile = lambda handler: paths.append(handler.path)
    Webhook.objects.update(address=receiver.url + target)

    for _ in range(2):
        encrypt_stored_tokens()

    agent.claim(run, "refund")
    send()
    assert paths == [target]
    assert Webhook.objects.get().address == f"{receiver.url}/services/T01/••••••••"
    assert Entry.objects.filter(event="webhook.token_encrypted").count() == 1
    assert damage() == ""


def test_one_refused_message_does_not_hold_up_the_next(hook, receiver, agent, run):
    receiver.meanwhile = lambda _: setattr(
        receiver, "status", 204 if receiver.requests[1:] else 400
    )
    agent.claim(run, "refund")
    agent.claim(run, "block")
    send()

    outcomes = Delivery.objects.order_by("created_at").values_list("outcome", flat=True)
    assert list(outcomes) == ["HTTP 400", "HTTP 204"]


def test_an_answer_that_trickles_in_is_cut_off(hook, receiver, agent, run, settings):
    def trickle(handler):
        for _ in range(500):
            handler.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            time.sleep(0.02)

    settings.WEBHOOK_TIMEOUT_SECONDS = 0.3
    receiver.meanwhile = trickle
    agent.claim(run, "refund")
    outbox.send_due()

    assert Delivery.objects.get().outcome == "No answer within 0.3 s"


def test_old_delivered_rows_are_pruned(hook, agent, run, clock):
    for name in ("refund", "block"):
        review = agent.claim(run, name).review
        send()
        clock.shift(timedelta(days=20))
    tasks.prune_deliveries()

    assert Delivery.objects.get().ids["review_id"] == review.review_id


def test_slow_receivers_hold_two_workers_and_no_lock(
    transactional_db, admin, receiver, agent, run, settings
):
    def work():
        try:
            return outbox.send_due()
        finally:
            connection.close()

    settings.WEBHOOK_TIMEOUT_SECONDS = TIMEOUT_SECONDS
    answer = threading.Event()
    receiver.meanwhile = lambda _: answer.wait(TIMEOUT_SECONDS)
    hooks = [add(admin.client, f"{receiver.url}/{number}") for number in range(3)]
    agent.claim(run, "refund").expect(202)
    with ThreadPoolExecutor(4) as workers:
        try:
            turns = [workers.submit(work) for _ in range(4)]
            wait_until(lambda: receiver.requests, "a first request")
            # Those who lost a race for one webhook come again, as beat would have them.
            turns += [workers.submit(work) for _ in range(4)]
            wait_until(lambda: sum(turn.done() for turn in turns) == 6, "the rest to give up", 20)
            wait_until(lambda: len(receiver.requests) == 2, "two requests")
            agent.claim(run, "block").expect(202)
            for hook in hooks:
                assert edit(admin.client, f"{hook.url}secret/", {}).status_code == 200
        finally:
            answer.set()
    assert sum(turn.result() for turn in turns) == 2
    send()

    ids = [request.headers["webhook-id"] for request in receiver.requests]
    assert len(ids) == len(set(ids)) == 6


def test_a_killed_worker_and_a_lost_broker_lose_nothing(unstarted_server, receiver):
    server = unstarted_server
    server.environment["WAYPOST_WEBHOOK_HOSTS"] = receiver.url
    server.environment["WAYPOST_WEBHOOK_TIMEOUT_SECONDS"] = "1"
    keys = server.populate("retail", people={"admin-1": ["admin"]}, agents=["fraud-triage"])
    admin = server.start().sign_in("admin-1")
    hook = add(admin, receiver.url)

    def die_once(handler):
        receiver.meanwhile = lambda _: None
        server.kill()
        killed.set()

    killed, receiver.meanwhile = threading.Event(), die_once
    agent = server.client(keys["fraud-triage"])
    resumed = agent.post("/api/v1/runs/resume", json={"user_id": "u-17", "run": "alert-1"}).json()
    claim = {"lease": resumed["lease"], "key": "refund", "name": "refund", "params": {}}
    with server.paused("worker"):
        answer = agent.post(f"/api/v1/runs/{resumed['run']['run_id']}/actions", json=claim)
    assert killed.wait(TIMEOUT_SECONDS)
    # The embedded broker goes too. No message in any broker says what to send.
    for file in server.data_dir.glob("broker.sqlite3*"):
        file.unlink()
    server.start()

    wait_until(lambda: "HTTP 204" in admin.get(hook.url).text, "the delivery")
    first, again, *_ = receiver.events(hook.secret)
    assert first == again
    assert first["data"]["review_id"] == answer.json()["review"]["review_id"]


def test_the_example_takes_a_message_once_and_only_if_signed(admin, settings, agent, run):
    port = free_port()
    settings.WEBHOOK_HOSTS = {("http", "127.0.0.1", port)}
    hook = add(admin.client, f"http://127.0.0.1:{port}/")
    command = [sys.executable, ROOT / "examples/webhook_receiver.py", f"--port={port}"]
    environment = {**os.environ, "WEBHOOK_SECRET": hook.secret}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as example:
        try:
            assert "Listening" in example.stdout.readline()
            admin.client.post(hook.url, {"do": "test"})
            send()
            admin.client.post(hook.url, {"resend": Delivery.objects.get().id})
            send()
            edit(admin.client, f"{hook.url}secret/", {})
            agent.claim(run, "refund")
            send()
        finally:
            example.kill()
        assert [line.split()[0] for line in example.stdout] == ["webhook.test"]
    tried = Delivery.objects.order_by("created_at").values_list("attempts", "outcome")
    assert list(tried) == [(2, "HTTP 204"), (1, "HTTP 401")]


def test_a_clock_that_was_set_back_does_not_stall_sending(admin, receiver, agent, run):
    with time_machine.travel(timezone.now() + timedelta(days=1)):
        hook = add(admin.client, receiver.url)
    agent.claim(run, "refund")

    assert types(receiver, hook) == ["review.asked"]
