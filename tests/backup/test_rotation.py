import secrets
from contextlib import suppress
from threading import Event

import pytest
from django.apps import apps
from django.core.management import CommandError
from django.db import connection, models, transaction

from audit.keys import rotation
from audit.keys.encryption import Damaged, decrypt
from audit.models import Entry, Stream
from audit.recording import open_stream
from tests.accounts.app import set_up_app
from tests.accounts.test_totp import sign_in_with
from tests.cast import do_jobs
from tests.gate.test_races import OPENING_SECONDS, in_threads
from tests.records.story import command, damage, seal, tell_story
from tests.search.indexing import chat, found, index_runs
from waypost.master_key import load_master_keys


def opened_by(key):
    """The associated data of the stored keys that this master key unwraps."""
    opened = []
    for model, columns in rotation.WRAPPED.items():
        for row in model.objects.all():
            for column, attribute in columns.items():
                with suppress(Damaged):
                    decrypt(
                        bytes.fromhex(key),
                        getattr(row, column),
                        associated_data=getattr(row, attribute),
                    )
                    opened.append(getattr(row, attribute))
    return opened


def test_the_new_key_alone_opens_everything_and_the_old_one_nothing(
    key_file, agent, reviewer, colleague, admin
):
    tell_story(agent, reviewer, colleague, admin)
    auditors_key = command("verifier_key", "--tenant=retail")
    assert opened_by(key_file.keys[0])

    said = command("rotate_master_key", "--generate")
    old, new = key_file.keys
    key_file.restart_with(new)
    agent.start("after")
    seal()

    assert opened_by(old) == []
    assert not damage()
    assert command("verifier_key", "--tenant=retail") == auditors_key
    assert "older backups, which need it" in said
    assert Entry.objects.filter(event=rotation.ROTATED).count() == 1


def test_the_search_index_outlasts_a_rotation(key_file, agent, reviewer):
    chat(agent, "before", "Hello")
    index_runs()

    command("rotate_master_key", "--generate")
    key_file.restart_with(key_file.keys[1])
    reviewer.client.force_login(reviewer.row)

    assert found(reviewer, "hello") == ["before"]


def test_authenticator_apps_and_recovery_codes_outlast_a_rotation(key_file, reviewer):
    app = set_up_app(reviewer.client)

    command("rotate_master_key", "--generate")
    key_file.restart_with(key_file.keys[1])

    assert sign_in_with(app.code(30))
    assert sign_in_with(app.recovery_codes[0])
    assert not damage()


def test_rotation_knows_every_wrapped_column():
    """Secrets belong under a stream's data key. One under the master key must be in `WRAPPED`."""
    found = {
        (model, field.name)
        for model in apps.get_models()
        for field in model._meta.fields
        if "wrapped" in field.name
        or (isinstance(field, models.BinaryField) and field.name.endswith("key"))
    }

    assert found == {(model, name) for model, names in rotation.WRAPPED.items() for name in names}


def test_a_rotation_that_is_cut_short_loses_nothing_and_can_be_run_again(key_file, agent, run):
    def crash_at_the_streams(execute, sql, *rest):
        if sql.startswith('UPDATE "audit_stream" SET "wrapped_key"'):
            raise KeyboardInterrupt
        return execute(sql, *rest)

    with pytest.raises(KeyboardInterrupt), connection.execute_wrapper(crash_at_the_streams):
        command("rotate_master_key", "--generate")
    key_file.restart_with(*key_file.keys)
    agent.save(run, {"step": 2}).expect(201)
    assert opened_by(key_file.keys[0])
    assert not damage()

    command("rotate_master_key", "--generate")

    old, new = key_file.keys
    key_file.restart_with(new)
    assert opened_by(old) == []
    assert not damage()


def test_a_node_that_lacks_the_new_key_waits_for_it(key_file, agent, reviewer, run, client):
    job = reviewer.roll_back(run, to=1).expect(202)
    [old], new = key_file.keys, secrets.token_hex(32)
    key_file.restart_with(new, old)
    command("rotate_master_key")
    key_file.restart_with(old)

    started = agent.post("runs/resume", user_id="u-17", run="alert-2")
    assert started.refusal == (503, "unavailable")
    assert "lacks the master key" in client.get("/readyz").json()["detail"]
    assert opened_by(old) == []

    key_file.write(new)
    do_jobs()
    assert reviewer.get(f"jobs/{job.job_id}").status == "done"
    assert client.get("/readyz").status_code == 200


def test_a_key_wrapped_by_a_slow_transaction_is_not_left_behind(transactional_db, key_file, tenant):
    wrapped, rotated = Event(), Event()

    def commit_late():
        with transaction.atomic():
            open_stream(tenant.log_id, "run")
            wrapped.set()
            rotated.wait(3 * OPENING_SECONDS)

    def rotate():
        assert wrapped.wait(60)
        command("rotate_master_key", "--generate")
        rotated.set()

    in_threads(commit_late, rotate)

    assert opened_by(key_file.keys[0]) == []


def test_an_erased_key_stays_erased_and_a_damaged_one_is_named(key_file, agent):
    erased, damaged = (agent.start(name).run_id for name in ("one", "two"))
    Stream.objects.filter(id=erased).update(wrapped_key=b"")
    Stream.objects.filter(id=damaged).update(wrapped_key=b"noise")

    with pytest.raises(CommandError, match=f"opens: 1, such as stream {damaged} data key"):
        command("rotate_master_key", "--generate")

    assert not Stream.objects.get(id=erased).wrapped_key
    assert opened_by(key_file.keys[0]) == []


def test_it_takes_exactly_one_key_that_was_never_in_force(key_file, tenant, settings, tmp_path):
    command("rotate_master_key", "--generate")
    with pytest.raises(CommandError, match="A retired key cannot come back"):
        command("rotate_master_key")

    pasted = f" {key_file.keys[1]}, {secrets.token_hex(32)}\r\n\r\n{secrets.token_hex(32).upper()}"
    settings.MASTER_KEYS = load_master_keys(pasted, "", tmp_path)
    with pytest.raises(CommandError, match="Give only one of them"):
        command("rotate_master_key")
    with pytest.raises(CommandError, match="needs a key file"):
        command("rotate_master_key", "--generate")
