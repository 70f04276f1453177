import io

import pytest
from django.core.management import CommandError

from audit.recording import installation_stream
from tests.accounts.steps import is_signed_in, last_entry, sign_in
from tests.cast import PASSWORD
from tests.records.story import command


def change_password(monkeypatch, username, password):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"{password}\n".encode())))
    command("changepassword", username)


def test_setting_a_forgotten_password_is_logged_and_flagged(reviewer, tenant, client, monkeypatch):
    with pytest.raises(CommandError, match="too short"):
        change_password(monkeypatch, "reviewer-1", "short")

    change_password(monkeypatch, " Reviewer-1", "another long password")

    assert last_entry(reviewer.row.stream_in(tenant)).event == "person.password_reset"
    assert tenant.flags.get().what == "set a new password for reviewer-1"
    assert not is_signed_in(reviewer.client)
    assert sign_in(client, "reviewer-1", "another long password").url == "/"


def test_a_new_password_gets_someone_in_who_was_locked_out(reviewer, client, monkeypatch):
    for _ in range(5):
        sign_in(client, "Reviewer-1", "wrong")

    change_password(monkeypatch, "reviewer-1", "another long password")

    assert sign_in(client, "reviewer-1", "another long password").url == "/"


def test_an_operator_lifts_a_lockout(reviewer, tenant, client):
    for _ in range(5):
        sign_in(client, "reviewer-1", "wrong")
    assert "locked" in sign_in(client, "reviewer-1", PASSWORD).text

    command("unlock", "REVIEWER-1")

    assert last_entry(reviewer.row.stream_in(tenant)).event == "person.lockout_lifted"
    assert sign_in(client, "reviewer-1", PASSWORD).url == "/"


def test_a_rate_limits_refusal_is_logged(client, db, settings):
    settings.ACCOUNT_RATE_LIMITS = {"login": "1/h/ip"}
    sign_in(client, "nobody-1", "wrong")

    assert sign_in(client, "nobody-1", "wrong").status_code == 429
    assert last_entry(installation_stream()).content["code"] == "rate_limited"
