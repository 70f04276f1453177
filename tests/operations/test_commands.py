import io
import subprocess

import pytest
from django.core.management import CommandError, call_command

from tenants.models import Person, Role, Tenant, Tool
from tenants.services.agents import authenticate_key

pytestmark = pytest.mark.django_db


@pytest.fixture
def command(monkeypatch):
    def run(*arguments, stdin=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        printed = io.StringIO()
        call_command(*arguments, stdout=printed)
        return printed.getvalue()

    run("create_tenant", "north")
    return run


def create_user(command, *options, username="reviewer-9", tenant="north", stdin=b"long enough\n"):
    return command(
        "create_user", username, f"--tenant={tenant}", "--password-stdin", *options, stdin=stdin
    )


def roles(person):
    return {Tenant.objects.get(id=id_).slug: held for id_, held in person.roles.items()}


def test_a_tenant_takes_a_slug_in_any_case_and_a_name(command):
    command("create_tenant", " South ", "--name", "Southern Bank")

    assert Tenant.objects.get(slug="south").name == "Southern Bank"


@pytest.mark.parametrize(("slug", "said"), [("NORTH", "exists already"), ("a b", "hyphens")])
def test_a_taken_or_malformed_slug_is_refused(command, slug, said):
    with pytest.raises(CommandError, match=said):
        command("create_tenant", slug)


@pytest.mark.parametrize(
    "options",
    [
        ["--role", "reviewer", "--role", "reveal", "--role", "operator"],
        ["--role", "Reviewer", "REVEAL", "operator", "reviewer"],
        ["--role", "reviewer, reveal,Operator"],
    ],
)
def test_roles_are_taken_as_people_type_them(command, options):
    create_user(command, *options)

    person = Person.objects.get(username="reviewer-9")
    assert roles(person) == {"north": {Role.REVIEWER, Role.REVEAL}}
    assert person.is_operator


def test_an_operator_gets_no_role_in_the_tenant(command):
    create_user(command, "--role=operator")

    assert roles(Person.objects.get(username="reviewer-9")) == {}


@pytest.mark.parametrize("form", ["{}", "{}\n", "{}\r\n", "\ufeff{}\r\n\r\n"])
def test_line_ends_are_not_part_of_the_password_but_spaces_are(command, form):
    create_user(command, "--role=auditor", stdin=form.format(" pässword 1 ").encode())

    assert Person.objects.get(username="reviewer-9").check_password(" pässword 1 ")


def test_a_person_takes_an_address_and_a_time_zone(command):
    create_user(command, "--role=admin", "--email=a@example.com", "--time-zone=Europe/Berlin")

    person = Person.objects.get(username="reviewer-9")
    assert (person.email, person.time_zone) == ("a@example.com", "Europe/Berlin")


def test_a_known_person_gains_roles_and_keeps_the_password(command):
    command("create_tenant", "south")
    create_user(command, "--role=reviewer")

    said = create_user(
        command, "--role=auditor", username="Reviewer-9", tenant="south", stdin=b"another one"
    )

    person = Person.objects.get(username__iexact="reviewer-9")
    assert roles(person) == {"north": {Role.REVIEWER}, "south": {Role.AUDITOR}}
    assert person.check_password("long enough")
    assert "unchanged" in said


@pytest.mark.parametrize(
    ("options", "given", "said"),
    [
        (["--role=king"], {}, "role: Choose from reviewer"),
        (["--role=,"], {}, "role: Choose from reviewer"),
        (["--role=admin"], {"tenant": "nowhere"}, "no tenant 'nowhere'"),
        (["--role=admin"], {"stdin": b""}, "password: .*too short"),
        (["--role=admin"], {"stdin": b"first line\nsecond line"}, "one line"),
        (["--role=admin"], {"stdin": b"\xff not UTF-8"}, "UTF-8"),
        (["--role=admin", "--email=nobody"], {}, "email: "),
        (["--role=admin", "--time-zone=Mars"], {}, "time_zone: "),
    ],
)
def test_a_refused_person_is_not_created(command, options, given, said):
    with pytest.raises(CommandError, match=said):
        create_user(command, *options, **given)

    assert not Person.objects.filter(username="reviewer-9").exists()


def test_a_new_person_needs_a_password(command):
    with pytest.raises(CommandError, match="--password-stdin"):
        command("create_user", "reviewer-9", "--tenant=north", "--role=admin")


def test_keys_for_one_name_belong_to_one_agent_with_all_tools(command):
    free = command("create_key", "--tenant=north", "--agent=triage")
    pinned = command("create_key", "--tenant=North", "--agent= triage", "--user-id=u-17")

    first, second = (authenticate_key(printed.removesuffix("\n")) for printed in (free, pinned))
    assert first.agent == second.agent
    assert set(first.agent.role.tools) == set(Tool.values)
    assert (first.user_id, second.user_id) == ("", "u-17")


def test_an_empty_user_id_never_gives_an_unpinned_key(command):
    with pytest.raises(CommandError, match="user_id"):
        command("create_key", "--tenant=north", "--agent=triage", "--user-id=")

    assert not Tenant.objects.get(slug="north").agents.exists()


def test_commands_started_together_on_a_fresh_folder_all_work_quietly(unstarted_server):
    server = unstarted_server
    commands = [
        subprocess.Popen(
            [*server.program, "create_tenant", slug],
            env=server.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for slug in "abc"
    ]

    said = [command.communicate()[0] for command in commands]

    assert said == [f"Created the tenant {slug}.\n" for slug in "abc"]


def test_the_commands_work_while_the_server_runs(shared_server):
    run = shared_server.run
    run("create_tenant", "commands")
    person = ["commands-1", "--tenant=commands", "--role=reviewer", "--password-stdin"]
    run("create_user", *person, stdin="long enough\r\n")
    key = run("create_key", "--tenant=commands", "--agent=triage").stdout.removesuffix("\n")

    body = {"user_id": "u-1", "state": {}}
    saved = shared_server.client(key).post("/api/v1/checkpoints", json=body).json()

    seen = shared_server.sign_in("commands-1", "long enough").get("/api/v1/runs").json()
    assert [run["run_id"] for run in seen["results"]] == [saved["run_id"]]


def test_a_refusal_is_one_line_and_status_1(shared_server):
    done = shared_server.run("create_key", "--tenant=nowhere", "--agent=triage", check=False)

    assert (done.returncode, done.stdout) == (1, "")
    assert len(done.stderr.splitlines()) == 1
    assert "no tenant 'nowhere'" in done.stderr


def test_help_lists_the_commands_and_makes_no_data_folder(unstarted_server):
    listed = unstarted_server.run("--help").stdout.split()
    unstarted_server.run("create_user", "--help")

    assert {"up", "create_tenant", "create_user", "create_key"} <= set(listed)
    assert not unstarted_server.data_dir.exists()


def test_the_right_to_reveal_is_not_given_alone(command):
    with pytest.raises(CommandError, match="beside a role"):
        create_user(command, "--role=reveal")


def test_a_name_has_its_own_limit_whatever_that_of_references(command, settings):
    settings.MAX_REFERENCE_LENGTH = 1000

    with pytest.raises(CommandError, match="the limit is 255"):
        command("create_key", "--tenant=north", f"--agent={'a' * 300}")


def test_a_backup_of_the_wrong_folder_is_refused(unstarted_server, tmp_path):
    done = unstarted_server.run("backup", str(tmp_path / "waypost.backup"), check=False)

    assert (done.returncode, "holds no installation" in done.stderr) == (1, True)
    assert not (tmp_path / "waypost.backup").exists()
