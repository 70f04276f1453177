from datetime import timedelta

import pytest
import time_machine
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from standardwebhooks import WebhookVerificationError

from audit.models import Entry
from records.reading.sentences import sentence
from tenants import tasks
from tenants.models import Delivery, Webhook
from tests.pages.editing import edit, opened
from tests.webhooks.conftest import add, secret_on, send, types


def test_the_secret_is_shown_once_and_kept_nowhere_in_the_clear(hook, admin):
    pages = ["/admin/webhooks/", hook.url, f"{hook.url}change/", f"{hook.url}secret/"]
    kept = [admin.client.get(page).text for page in pages]
    kept += [entry.content for entry in Entry.objects.all()]
    kept += [session.get_decoded() for session in Session.objects.all()]
    kept.append(bytes(Webhook.objects.get().encrypted_secret))

    assert hook.secret.removeprefix("whsec_") not in str(kept)


def test_a_pasted_address_is_tidied_and_taken_once(admin, receiver):
    add(admin.client, f" HTTP://{receiver.host}\n")
    again = admin.client.post(
        "/admin/webhooks/new/", {"address": f"{receiver.url}/", "events": "job.done"}
    )

    assert Webhook.objects.get().address == f"{receiver.url}/"
    assert "exists already" in again.text


def test_a_refused_form_keeps_what_was_typed(admin, receiver):
    page = admin.client.post("/admin/webhooks/new/", {"address": f"{receiver.url}/in"})

    assert page.status_code == 400
    assert "Choose at least one event" in page.text
    assert f'value="{receiver.url}/in"' in page.text


def test_the_old_secret_signs_for_a_day_more(hook, receiver, admin, agent, run):
    form = opened(admin.client, f"{hook.url}secret/")
    new = secret_on(admin.client.post(f"{hook.url}secret/", form))
    assert admin.client.post(f"{hook.url}secret/", form).status_code == 409
    agent.claim(run, "refund")
    assert types(receiver, hook) == ["review.asked"]
    assert receiver.events(new)

    receiver.requests.clear()
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        agent.claim(run, "block")
        send()
        assert receiver.events(new)
        with pytest.raises(WebhookVerificationError, match="No matching signature"):
            receiver.events(hook.secret)


def test_events_wait_while_it_is_paused(hook, receiver, admin, agent, run):
    admin.client.post(hook.url, {"do": "pause"})
    agent.claim(run, "refund")
    assert "Resume it first" in admin.client.post(hook.url, {"do": "test"}).text
    assert types(receiver, hook) == []

    admin.client.post(hook.url, {"do": "resume"})
    assert types(receiver, hook) == ["review.asked"]


def test_a_removed_webhook_gets_nothing_more(hook, receiver, admin, agent, run):
    agent.claim(run, "refund")
    assert "1 waiting message will never" in admin.client.get(f"{hook.url}remove/").text
    admin.client.post(f"{hook.url}remove/")
    agent.claim(run, "block")

    assert types(receiver, hook) == []
    assert admin.client.get(hook.url).status_code == 404
    tasks.prune_deliveries()
    assert not Delivery.objects.exists()


def test_the_delivery_log_shows_the_status_and_never_the_answer(hook, receiver, admin):
    receiver.status, receiver.body = 500, b"zebra"
    admin.client.post(hook.url, {"do": "test"})
    send()

    for query in ({}, {"status": "waiting"}, {"format": "csv"}):
        text = admin.client.get(hook.url, query).text
        assert receiver.requests[0].headers["webhook-id"] in text
        assert "HTTP 500" in text
        assert "zebra" not in text
    assert "No delivery matches" in admin.client.get(hook.url, {"status": "delivered"}).text
    assert admin.client.get(hook.url, {"from": "x"}).status_code == 400


def test_a_delivery_is_resent_only_by_its_own_webhook(hook, receiver, admin, outsider):
    admin.client.post(hook.url, {"do": "test"})
    theirs = add(outsider.client, receiver.url)

    resent = outsider.client.post(theirs.url, {"resend": Delivery.objects.get().id})
    assert resent.status_code == 404


def test_every_change_is_on_the_record(hook, receiver, admin, capsys):
    old, new = f"{receiver.url}/", f"{receiver.url}/new"
    edit(admin.client, f"{hook.url}change/", {"address": old, "events": "job.done"})
    edit(admin.client, f"{hook.url}change/", {"address": new, "events": "job.failed"})
    edit(admin.client, f"{hook.url}secret/", {"overlap": "on"})
    admin.client.post(hook.url, {"do": "pause"})
    admin.client.post(hook.url, {"do": "resume"})
    admin.client.post(f"{hook.url}remove/")

    entries = Entry.objects.filter(event__startswith="webhook.").order_by("id")
    assert [sentence(entry) for entry in entries.exclude(event="webhook.read")][2:] == [
        f"changed a webhook’s address from {old} to {new}",
        "changed a webhook’s events from job.done to job.failed",
        f"replaced secret 1 of the webhook to {new} with secret 2",
        f"paused the webhook to {new}",
        f"resumed the webhook to {new}",
        f"removed the webhook to {new}, with 0 unsent",
    ]
    call_command("verify_log")
    Webhook.objects.update(address=old)
    with pytest.raises(CommandError):
        call_command("verify_log")
    assert "differs from the log in: address" in "".join(capsys.readouterr())


def test_the_queries_do_not_grow_with_the_deliveries(hook, admin):
    def queries(more):
        webhook = Webhook.objects.get()
        Delivery.objects.bulk_create(
            Delivery(webhook=webhook, event="job.done", about=webhook.id, ids={})
            for _ in range(more)
        )
        with CaptureQueriesContext(connection) as made:
            for page in ("/admin/webhooks/", hook.url):
                assert admin.client.get(page).status_code == 200
        return len(made)

    assert queries(10) == queries(990)


def test_the_list_of_deliveries_has_no_empty_filter_download_or_column(hook, admin):
    def offered():
        page = admin.client.get(hook.url).text
        return {each for each in ("Not delivered", "format=csv", "Next try") if each in page}

    assert offered() == set()
    admin.client.post(hook.url, {"do": "test"})
    assert offered() == {"Not delivered", "format=csv", "Next try"}
    send()
    assert offered() == {"Not delivered", "format=csv"}
