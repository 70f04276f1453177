import html
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.test import Client

from tenants.models import Person, Role, Tenant
from tenants.services.agents import authenticate_key
from tenants.services.first_run import first_run_link
from tests.accounts.steps import is_signed_in, printed_link
from tests.processes import PASSWORD

pytestmark = pytest.mark.django_db

TYPED = {
    "name": " Retail Bank ",
    "username": " admin-1 ",
    "password": PASSWORD,
    "time_zone": "Europe/Lisbon",
    "agent": "fraud-triage",
}


def shown(answer, name):
    return html.unescape(re.search(f'<pre [^>]*id="{name}">(.*?)</pre>', answer.text, re.S)[1])


def run_example(command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_the_first_person_ends_signed_in_with_every_role_and_an_agents_key(client):
    answer = client.post(first_run_link(), TYPED)

    person, tenant = Person.objects.get(), Tenant.objects.get()
    assert (tenant.name, tenant.slug, tenant.four_eyes) == ("Retail Bank", "retail-bank", True)
    assert (person.username, person.time_zone) == ("admin-1", "Europe/Lisbon")
    assert person.is_operator
    assert person.roles == {tenant.id: set(Role)}
    assert is_signed_in(client)
    assert authenticate_key(shown(answer, "key")).agent.name == "fraud-triage"
    assert "no-store" in answer["Cache-Control"]


def test_someone_alone_can_turn_four_eyes_off(client):
    client.post(first_run_link(), {**TYPED, "alone": "on"})

    assert not Tenant.objects.get().four_eyes


def test_the_link_dies_after_use(client):
    link = first_run_link()
    client.post(link, TYPED)

    assert first_run_link() is None
    assert client.get(link).status_code == 404
    again = Client().post(link, {**TYPED, "username": "admin-2", "name": "Other"})
    assert again.status_code == 404
    assert "used already" in again.text
    assert Person.objects.count() == 1


@pytest.mark.parametrize("token", ["0" * 40, "é"])
def test_a_guessed_link_opens_nothing(client, token):
    assert client.get(f"/first-run/{token}/").status_code == 404
    assert client.post(f"/first-run/{token}/", TYPED).status_code == 404
    assert not Person.objects.exists()


def test_each_installation_has_its_own_link(settings):
    link = first_run_link()
    settings.SECRET_KEY = "of another master key"

    assert link.startswith(settings.WAYPOST_URL + "/")
    assert first_run_link() != link


@pytest.mark.parametrize(
    ("field", "typed"),
    [
        ("password", "short"),
        ("username", "two words"),
        ("time_zone", "Mars/Olympus"),
        ("name", "x" * 256),
        ("agent", "x" * 256),
    ],
)
def test_a_mistake_is_shown_at_its_field_and_leaves_the_link_alive(client, field, typed):
    link = first_run_link()

    answer = client.post(link, {**TYPED, field: typed})

    assert answer.status_code == 400
    assert f'id="id_{field}_error"' in answer.text
    assert not Tenant.objects.exists()
    assert client.post(link, TYPED).status_code == 200


@pytest.mark.parametrize(("name", "slug"), [("銀行", "main"), ("Société & Cie", "societe-cie")])
def test_any_organisation_gets_a_slug(client, name, slug):
    client.post(first_run_link(), {**TYPED, "name": name})

    assert Tenant.objects.values_list("name", "slug").get() == (name, slug)


def test_a_tenant_made_on_the_command_line_does_not_block_the_link(client, tenant):
    answer = client.post(first_run_link(), {**TYPED, "name": "Retail"})

    assert answer.status_code == 400
    assert "The tenant retail exists already. Choose another name" in answer.text
    assert client.post(first_run_link(), TYPED).status_code == 200


def test_the_examples_quote_the_address(client, settings):
    link = first_run_link()
    settings.WAYPOST_URL = "http://[::1]:8000"

    answer = client.post(link, TYPED)

    assert "'http://[::1]:8000/api/v1/checkpoints'" in shown(answer, "curl")
    assert f"Authorization: Bearer {shown(answer, 'key')}" in shlex.split(shown(answer, "curl"))


def test_of_several_submits_at_once_one_sets_up_and_gets_examples_that_work(server):
    link, together = printed_link(server), Barrier(4)

    def submit(number):
        browser = server.client()
        browser.get(link)
        typed = {**TYPED, "username": f"admin-{number}", "name": f"Bank {number}"}
        together.wait()
        return browser.post(link, data=typed, headers={"X-CSRFToken": browser.cookies["csrftoken"]})

    with ThreadPoolExecutor(4) as pool:
        answers = sorted(pool.map(submit, range(4)), key=lambda answer: answer.status_code)

    assert [answer.status_code for answer in answers] == [200, 404, 404, 404]
    saved = run_example(["sh", "-c", shown(answers[0], "curl")])
    assert json.loads(saved)["label"] == "First save"
    assert run_example([sys.executable, "-c", shown(answers[0], "python")]) == "{'step': 1}\n"
