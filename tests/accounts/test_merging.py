"""A person who has two accounts makes one of them."""

import pytest
from django.core.management import CommandError
from django.test import Client

from tenants.models import Person
from tests import cast
from tests.accounts.app import set_up_app
from tests.accounts.provider import LINK, connect, flags, map_group
from tests.accounts.steps import is_signed_in, sign_in
from tests.administration.steps import invite, join, on_agent, set_roles
from tests.cast import do_jobs, rule
from tests.erasure.steps import ask_for_run
from tests.pages.desk import read, words
from tests.records.story import command, damage


def signed_in_as(browser, username):
    """As one of the cast."""
    person = cast.Person.__new__(cast.Person)
    person.client, person.row = browser, Person.objects.get(username=username)
    person.tenant = person.row.memberships.first().tenant
    return person


@pytest.fixture
def double(directory, admin, reviewer):
    """The second account of `reviewer`, from single sign-on."""
    map_group(admin, "fraud-desk", "reviewer")
    directory.set("a.roth", "fraud-desk")
    return signed_in_as(directory.sign_in("a.roth").client, "a.roth")


@pytest.fixture
def merge(directory):
    def merge(double, username="reviewer-1", **more):
        directory.arrive(double.row.subject, double.client, merge="")
        return double.client.post(LINK, {"username": username, "password": cast.PASSWORD, **more})

    return merge


def merge_by_passwords(person, username, **more):
    form = {"username": username, "password": cast.PASSWORD, "own_password": cast.PASSWORD}
    return person.client.post(LINK, form | more)


def test_the_older_account_stays_and_the_identity_opens_it(double, merge, directory, reviewer):
    assert "Continue to Bank login" in words(double.client.get(LINK))
    assert merge(double).url == "/accounts/profile/"

    assert "now one, called reviewer-1" in words(double.client.get("/accounts/profile/"))
    assert (
        "names you reviewer-1" in directory.arrive("a.roth").client.get("/accounts/profile/").text
    )
    assert not is_signed_in(reviewer.client)
    assert not is_signed_in(sign_in(Client(), "reviewer-1", cast.PASSWORD).client)
    assert double.row.granted_in(reviewer.tenant) == set()
    assert flags(reviewer.tenant)[-1] == "reviewer-1 merged the account a.roth into reviewer-1"
    with pytest.raises(CommandError, match="was merged into reviewer-1"):
        command("create_user", "a.roth", "--tenant=retail", "--role=reviewer")
    assert damage() == ""


def test_switching_to_an_identity_that_has_an_account_leads_to_the_merge(
    double, directory, reviewer
):
    assert connect(reviewer, directory, "a.roth").url == LINK
    assert "which opens the account a.roth" in words(reviewer.client.get(LINK))

    reviewer.client.post(LINK, {"username": "reviewer-1", "password": cast.PASSWORD})

    assert Person.objects.get(subject="a.roth") == reviewer.row


def test_a_merge_takes_proof_of_both_and_an_open_session_is_none(
    double, merge, reviewer, colleague
):
    double.client.post(LINK, {"username": "reviewer-1", "password": cast.PASSWORD})
    assert merge(double, password="wrong").status_code == 400
    assert merge_by_passwords(reviewer, "reviewer-2", own_password="wrong").status_code == 400
    assert "Name the other" in words(merge_by_passwords(reviewer, "reviewer-1"))
    app = set_up_app(colleague.client)
    assert merge_by_passwords(colleague, "reviewer-1", own_code="000000").status_code == 400

    assert not Person.objects.exclude(merged_into=None).exists()
    assert merge_by_passwords(colleague, "reviewer-1", own_code=app.code(30)).status_code == 302


def test_the_account_that_stays_takes_over_an_authenticator_app(double, merge, directory):
    app = set_up_app(double.client)
    assert merge(double).status_code == 400

    merge(double, own_code=app.code(30))

    assert is_signed_in(double.client)
    again = directory.arrive("a.roth")
    assert again.url == "/accounts/code/"
    again.client.post(again.url, {"code": app.recovery_codes[0]})
    assert is_signed_in(again.client)
    assert damage() == ""


def test_of_two_authenticator_apps_the_older_accounts_stays(double, merge, reviewer):
    apps = set_up_app(reviewer.client), set_up_app(double.client)

    merge(double, code=apps[0].code(30), own_code=apps[1].code(30))

    assert Person.objects.get(username="a.roth").merged_into == reviewer.row
    assert damage() == ""


def test_what_the_closed_account_approved_cannot_be_approved_again(
    double, merge, colleague, set_policy, agent, run
):
    set_policy(rule("refund", 2))
    review = agent.claim(run, "refund", amount=900).review
    double.approve(review).expect(201)

    merge(double)

    assert double.approve(review).refusal == (403, "four_eyes")
    assert "a.roth" in read(colleague, review)
    colleague.approve(review).expect(201)
    assert agent.claim(run, "refund", amount=900).status == "go"
    assert damage() == ""


def test_what_the_closed_account_asked_for_still_needs_another_person(
    double, merge, colleague, agent, run
):
    double.stop(run).expect(200)
    review = double.ask(run).expect(201)
    agent.finish(ended := agent.start("ended"))
    double.post(f"runs/{ended.run_id}/grants", people=["reviewer-2"]).expect(200)
    job = ask_for_run(double, ended).expect(202)

    merge(double)

    assert double.approve(review).refusal == double.approve_job(job).refusal == (403, "four_eyes")
    colleague.approve(review).expect(201)
    colleague.approve_job(job).expect(200)
    do_jobs()
    assert colleague.get(f"runs/{ended.run_id}").http == 410
    assert damage() == ""


def test_a_job_of_the_closed_account_ends_with_the_persons_role(
    double, merge, admin, reviewer, colleague, agent, run
):
    agent.finish(run)
    job = ask_for_run(double, run).expect(202)
    merge(double)

    set_roles(admin, reviewer, "auditor")

    assert colleague.get(f"jobs/{job.job_id}").status == "cancelled"


def test_what_one_person_approved_alone_goes_back_before_a_person(
    double, merge, reviewer, colleague, set_policy, agent, run
):
    set_policy(rule("*", 2))
    paid, unpaid, sound = (agent.claim(run, name).review for name in ("paid", "unpaid", "sound"))
    for review, second in ((paid, double), (unpaid, double), (sound, colleague)):
        reviewer.approve(review).expect(201)
        second.approve(review).expect(201)
    agent.report(agent.claim(run, "paid")).expect(200)
    reviewer.stop(stopped := agent.start("stopped")).expect(200)
    double.approve(reviewer.ask(stopped)).expect(201)
    agent.finish(ended := agent.start("ended"))
    double.approve_job(job := ask_for_run(reviewer, ended)).expect(200)

    merge(double)

    answers = [agent.claim(run, name).status for name in ("paid", "unpaid", "sound")]
    assert answers == ["done", "waiting", "go"]
    assert colleague.run(stopped).status == "stopped"
    assert colleague.get(f"jobs/{job.job_id}").status == "cancelled"
    assert "for the other in 3 reviews and 1 job" in flags(reviewer.tenant)[-1]
    assert damage() == ""


def test_roles_restricted_runs_and_other_tenants_come_along(
    double, merge, admin, reviewer, colleague, outsider, agent
):
    double.client.post(invite(outsider, "Roth", "auditor"))
    command("create_user", "a.roth", "--tenant=retail", "--role", "reveal", "operator")
    on_agent(admin, agent, "restrict", people=[double.row.id, colleague.row.id])
    earlier = agent.start()
    review = agent.claim(earlier, "refund").review
    double.post(f"reviews/{review.review_id}/assignment").expect(200)

    merge(double)

    kept = Person.objects.get(username="reviewer-1")
    assert kept.roles == {admin.tenant.id: {"reviewer", "reveal"}, outsider.tenant.id: {"auditor"}}
    assert list(Person.objects.filter(is_operator=True)) == [kept]
    assert double.run(agent.start("later")).restricted
    double.approve(review).expect(201)
    assert "merged the account" in flags(outsider.tenant)[-1]
    assert damage() == ""


def test_a_role_that_a_group_gave_still_follows_the_group(double, merge, directory, auditor):
    merge(double, "auditor-1")
    kept = Person.objects.get(subject="a.roth")
    assert kept.granted_in(auditor.tenant) == {"auditor", "reviewer"}

    directory.set("a.roth")
    directory.arrive("a.roth")

    assert kept.granted_in(auditor.tenant) == {"auditor"}


def test_an_admin_gains_no_role_that_she_gave_her_own_double(double, merge, admin):
    join(invite(admin, "Someone", "auditor"), "auditor-9")
    merge_by_passwords(admin, "auditor-9")
    assert "You no longer hold: auditor in Retail" in words(admin.client.get("/accounts/profile/"))

    merge(double, "admin-1")

    assert admin.row.granted_in(admin.tenant) == {"admin"}
    assert damage() == ""


def test_a_merge_leaves_no_tenant_without_its_admin(merge, directory, admin):
    map_group(admin, "it", "admin")
    directory.set("s-admin", "it")
    double = signed_in_as(directory.sign_in("s-admin").client, "s-admin")
    double.client.post(f"/admin/people/{admin.row.id}/remove/")

    merge(double, "admin-1")

    assert directory.arrive("s-admin").client.get("/admin/people/").status_code == 200
    assert damage() == ""


def test_three_accounts_are_one_person_too(admin, reviewer, colleague, tenant, run):
    third = cast.Person(tenant, "reviewer-3", "reviewer")
    third.stop(run)
    review = third.ask(run)

    merge_by_passwords(third, "reviewer-2")
    merge_by_passwords(reviewer, "reviewer-2")

    assert reviewer.approve(review).refusal == (403, "four_eyes")
    assert not is_signed_in(third.client)
    assert damage() == ""


def test_nobody_marks_a_flag_that_their_other_account_raised(auditor, admin, tenant):
    invite(admin, "Someone", "reviewer")
    later = cast.Person(tenant, "auditor-2", "auditor")
    seen = f"/admin/flags/{tenant.flags.get().id}/seen/"

    merge_by_passwords(auditor, "admin-1")

    assert auditor.client.post(seen).status_code == 403
    assert later.client.post(seen).status_code == 302


@pytest.mark.parametrize("change", [{"merged_into": None}, {"is_active": True}])
def test_a_merge_undone_in_the_database_is_found(reviewer, colleague, change):
    merge_by_passwords(reviewer, "reviewer-2")

    Person.objects.filter(username="reviewer-2").update(**change)

    assert "differs from the log" in damage()
