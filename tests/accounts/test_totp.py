import pytest
from allauth.mfa.models import Authenticator
from django.contrib.sessions.models import Session
from django.test import Client

from audit.actors import COMMAND_LINE
from tenants.models import Person, Role
from tenants.services.people import grant_roles
from tests.accounts.app import PAGE, recovery_codes, set_up_app
from tests.accounts.provider import map_group
from tests.accounts.steps import is_signed_in, last_entry, sign_in
from tests.cast import PASSWORD
from tests.records.story import command, damage


def sign_in_with(code, username="reviewer-1"):
    client = Client()
    assert sign_in(client, username, PASSWORD).url == "/accounts/code/"
    assert not is_signed_in(client)
    client.post("/accounts/code/", {"code": code})
    return is_signed_in(client)


def events(person):
    return [entry.event for entry in person.row.stream_in(person.tenant).entries.order_by("seq")]


@pytest.fixture
def required(admin):
    wish = {"do": "require", "required": "true"}
    assert admin.client.post("/admin/sign-in/", wish).status_code == 409
    set_up_app(admin.client)
    assert admin.client.post("/admin/sign-in/", wish).status_code == 302


def test_each_code_works_once_and_is_on_the_record(reviewer):
    app = set_up_app(reviewer.client)
    code, spare = app.code(30), app.recovery_codes[0]

    assert not sign_in_with(app.first_code)
    assert sign_in_with(f" {code[:3]} {code[3:]}\u00a0")
    assert not sign_in_with(code)
    assert sign_in_with(spare)
    assert not sign_in_with(spare)

    assert [event.removeprefix("person.") for event in events(reviewer)[1:]] == [
        *("totp_set_up", "code_failed", "signed_in", "code_failed"),
        *("recovery_code_used", "signed_in", "code_failed"),
    ]
    assert damage() == ""


def test_a_wrong_first_code_sets_nothing_up_and_no_secret_is_stored_plain(reviewer):
    assert reviewer.client.post(PAGE, {"code": "12345"}).status_code == 400
    assert not Authenticator.objects.exists()
    stored = str([session.get_decoded() for session in Session.objects.all()])

    app = set_up_app(reviewer.client)

    assert app.secret not in stored + str(list(Authenticator.objects.values()))


def test_a_tenant_that_requires_it_is_closed_until_it_is_set_up(required, reviewer, run):
    assert reviewer.client.get(f"/runs/{run.run_id}/").url.startswith(PAGE)
    assert reviewer.get(f"runs/{run.run_id}").refusal == (403, "totp_required")

    set_up_app(reviewer.client)

    assert reviewer.client.get(f"/runs/{run.run_id}/").status_code == 200
    assert reviewer.get(f"runs/{run.run_id}").http == 200
    assert damage() == ""


def test_a_persons_other_tenant_stays_open(required, reviewer, other_tenant, run):
    grant_roles(reviewer.row, other_tenant, [Role.REVIEWER], actor=COMMAND_LINE)

    assert "Retail banking requires an authenticator app" in reviewer.client.get("/runs/").text
    assert reviewer.client.get("/?tenant=retail").url.startswith(PAGE)
    assert reviewer.client.get(f"/runs/{run.run_id}/").status_code == 404
    assert reviewer.get("runs").results == []
    assert reviewer.stop(run).http == 404


def test_a_session_that_gave_no_code_does_not_count(reviewer):
    earlier, later = Client(), Client()
    earlier.force_login(reviewer.row)
    set_up_app(reviewer.client)
    later.force_login(Person.objects.get(id=reviewer.row.id))

    assert [is_signed_in(each) for each in (earlier, later, reviewer.client)] == [0, 0, 1]


def test_single_sign_on_asks_for_the_code_too(directory, admin):
    map_group(admin, "audit", "auditor")
    directory.set("s-1", "audit")
    app = set_up_app(directory.sign_in("s-1").client)

    client = directory.sign_in("s-1", next="/log/").client

    assert not is_signed_in(client)
    assert client.post("/accounts/code/", {"code": app.code(30)}).url == "/log/"


def test_the_second_step_can_be_left(reviewer, client):
    set_up_app(reviewer.client)
    sign_in(client, "reviewer-1", PASSWORD)

    client.post("/accounts/logout/")

    assert client.get("/accounts/code/").url == "/accounts/login/"


def test_five_wrong_codes_lock_until_an_operator_lifts_it(reviewer):
    app = set_up_app(reviewer.client)
    for _ in range(5):
        sign_in_with("0")

    assert not sign_in_with(app.recovery_codes[0])
    assert events(reviewer)[-1] == "person.locked_out"
    command("unlock", "reviewer-1")
    assert sign_in_with(app.recovery_codes[0])


def test_renewing_and_removing_take_a_code(reviewer, client):
    old = set_up_app(reviewer.client).recovery_codes

    new = recovery_codes(reviewer.client.post(PAGE, {"do": "renew", "code": old[0]}))
    assert reviewer.client.post(PAGE, {"do": "remove", "code": old[1]}).status_code == 400
    reviewer.client.post(PAGE, {"do": "remove", "code": new[0]})

    assert events(reviewer)[-1] == "person.totp_removed"
    assert is_signed_in(reviewer.client)
    assert sign_in(client, "reviewer-1", PASSWORD).url == "/"
    assert damage() == ""


def reset(admin, person):
    wish = {"do": "reset", "person": person.row.id, "reason": "Came to my desk"}
    return admin.client.post("/admin/sign-in/", wish).status_code


def test_an_admin_clears_a_lost_device_and_auditors_are_told(admin, reviewer, outsider, client):
    set_up_app(reviewer.client)
    assert (reset(outsider, reviewer), reset(admin, admin)) == (404, 403)

    assert reset(admin, reviewer) == 302

    assert not is_signed_in(reviewer.client)
    assert sign_in(client, "reviewer-1", PASSWORD).url == "/"
    assert admin.tenant.flags.get().what == "removed reviewer-1’s authenticator app"


def test_an_app_that_guards_another_tenant_takes_the_operator(admin, reviewer, other_tenant):
    grant_roles(reviewer.row, other_tenant, [Role.REVIEWER], actor=COMMAND_LINE)
    set_up_app(reviewer.client)

    assert reset(admin, reviewer) == 403
    command("reset_totp", "Reviewer-1", "--reason", "Called back")

    assert last_entry(reviewer.row.stream_in(other_tenant)).event == "person.totp_removed"
    assert other_tenant.flags.count() == 1


def test_verification_finds_a_swapped_secret_and_a_lifted_requirement(required, admin, reviewer):
    set_up_app(reviewer.client)
    apps = Authenticator.objects.filter(type="totp")
    apps.filter(user=reviewer.row).update(data=apps.get(user=admin.row).data)
    admin.tenant.save(update_fields=["requires_totp"])

    found = damage()

    assert f"authenticator app of person {reviewer.row.id} differs" in found
    assert "requires totp" in found
