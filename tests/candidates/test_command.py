"""`waypost-replay`, and the guide's first lines."""

import os
import re
import shlex
import signal
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.candidates.conftest import actions_of, new_name
from tests.processes import ROOT, TIMEOUT_SECONDS
from waypost_client.replays.cli import main

# It is killed in its second case, after a claim that it does not make on the next try.
KILLED_ONCE = """
import os, pathlib, signal

def agent(run):
    with open("cases", "a") as cases:
        print(run.info.name, file=cases)
    if len(pathlib.Path("cases").read_text().split()) == 2:
        run.act("free_pay", print, {"amount": 999})
        os.kill(os.getpid(), signal.SIGKILL)
    run.act("free_pay", print, {"amount": 5})
"""


def paying(run):
    run.step("Decided", dict)
    run.act("free_pay", lambda params, key: None, {"amount": 5})


async def paying_more(run):
    await run.act("free_pay", pytest.fail, {"amount": 6})


def looking(run):
    run.lookup("balance", dict)
    paying(run)


def exiting(run):
    sys.exit(0)


def noting_its_key(run):
    print("The key is", os.environ["WAYPOST_KEY"])


@pytest.fixture(scope="module")
def payments(production):
    user = new_name()
    for name in "abc":
        production.drive(paying, user_id=user, run=name)
    return actions_of(production, user)


@pytest.fixture
def command(start_replay, payments, production_key, monkeypatch, capsys):
    started = start_replay(payments[:1], step="Decided")
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setenv("WAYPOST_URL", started.url)
    monkeypatch.setenv("WAYPOST_KEY", production_key)
    monkeypatch.setenv("WAYPOST_REPLAY_KEY", started.key)

    def command(agent, *options):
        # In a thread, since Playwright keeps an event loop running in the main one.
        with ThreadPoolExecutor(1) as pool:
            status = pool.submit(main, [f"{__name__}:{agent}", "--version=v2", *options]).result()
        return status, "".join(capsys.readouterr())

    command.replay = started
    return command


def test_the_status_follows_the_bounds_also_when_it_is_run_again(command):
    status, output = command("paying_more")
    assert status == 0
    assert "1/1 changed" in output
    assert output.splitlines()[-1] == command.replay.status()["url"]

    assert command("paying_more", "--max", "changed=1")[0] == 0
    status, output = command("paying_more", "--max", "different=0")
    assert (status, "Too many different: 1" in output) == (1, True)


def test_a_case_that_did_not_run_fails_unless_a_bound_lets_it(command):
    status, output = command("looking")

    assert (status, "'balance' has no recorded result" in output) == (1, True)
    assert command("looking", "--max", "not-run=1")[0] == 0


def test_what_was_allowed_is_printed(command):
    status, output = command("looking", "--allow", "balance")

    assert (status, "(really ran: balance)" in output) == (0, True)


def test_the_candidate_finds_no_production_key(command):
    assert f"The key is {command.replay.key}" in command("noting_its_key")[1]


def test_errors_have_a_status_of_their_own_and_leave_the_case(command, monkeypatch, production_key):
    for arguments, words in [
        (["paying", "--max", "chnaged=0"], "and not chnaged"),
        (["missing"], "has no attribute 'missing'"),
        (["exiting"], "SystemExit"),
        (["KILLED_ONCE"], "waypost-replay: A replay takes a function"),
    ]:
        status, output = command(*arguments)
        assert (status, words in output) == (2, True), output
    for key, words in [("", "Set WAYPOST_REPLAY_KEY"), (production_key, "its own key")]:
        monkeypatch.setenv("WAYPOST_REPLAY_KEY", key)
        status, output = command("paying")
        assert (status, words in output) == (2, True), output

    assert command.replay.verdicts() == [None]


def run(words, folder, **variables):
    """`python` and `waypost-replay` are taken from this checkout, as installing it would."""
    scripts = tomllib.loads((ROOT / "client/pyproject.toml").read_text())["project"]["scripts"]
    module, function = scripts["waypost-replay"].split(":")
    script = f"import sys; from {module} import {function}; sys.exit({function}())"
    program = {"python": [], "waypost-replay": ["-P", "-c", script]}[words[0]]
    return subprocess.run(
        [sys.executable, *program, *words[1:]],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )


def test_killing_the_candidate_loses_no_case_and_counts_none_twice(
    start_replay, payments, tmp_path
):
    started = start_replay(payments, step="Decided")
    (tmp_path / "killed.py").write_text(KILLED_ONCE)
    words = ["waypost-replay", "killed.py:agent", "--version", "v2", "--max", "different=0"]
    variables = {"WAYPOST_URL": started.url, "WAYPOST_REPLAY_KEY": started.key}

    assert run(words, tmp_path, **variables).returncode == -signal.SIGKILL
    assert started.verdicts() == ["same", None, None]
    again = run(words, tmp_path, **variables)

    assert again.returncode == 0, again.stderr
    assert started.status()["counts"]["same"] == 3
    assert [case["tries"] for case in started.cases()] == [1, 2, 1]


def test_the_guide_leads_to_the_replays_page(
    shared_server, production_key, officers, reviewer, start_replay
):
    """The server stands for the guide's first two lines, and the reviewers for its comment."""
    lines = (ROOT / "docs/replays.md").read_text().split("```")[1].splitlines()[1:]
    assert len(lines) <= 10
    assert [line.split()[:2] for line in lines[:2]] == [["pip", "install"], ["waypost", "up"]]
    known = {"WAYPOST_URL": shared_server.url, "WAYPOST_KEY": production_key}
    exported, done = {}, None
    for line in lines[2:]:
        match shlex.split(line, comments=True):
            case []:
                review = officers.review_at(done.stdout.split()[-1])
                officers.decide(review, "reject")
                button, step = re.findall(r'"(.+?)"', line)
                assert button in reviewer.get(review.url).text
                known["WAYPOST_REPLAY_KEY"] = start_replay([review.action], step=step).key
            case ["export", *pairs]:
                names = [pair.partition("=")[0] for pair in pairs]
                exported |= {name: known[name] for name in names}
            case words:
                done = run(words, ROOT, **exported)

    assert done.returncode == 1, done.stderr
    assert "bank: block_card" not in done.stdout
    assert "Still does what was rejected" in reviewer.get(done.stdout.split()[-1]).text
