"""A secret that a run holds anywhere is hidden everywhere in that run, and only there."""

import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from checkpoints.models import Run
from checkpoints.runs.services.secrets import MOST_CHARACTERS, MOST_SECRETS
from checkpoints.tasks import examine_actions
from tests.erasure.steps import ask_for_run, carry_out, places_of
from tests.pages.counting import queries_for
from tests.records.story import damage, seal
from tests.visibility.steps import HIDDEN, SECRET, columns_holding, finds, page

THREAD = {"user_id": "u-17", "run": "alert-1"}


def labels(person, run):
    return [row.label for row in person.get("checkpoints", run_id=run.run_id).results]


def test_a_states_secret_is_hidden_where_a_parameter_and_a_label_repeat_it(agent, run, reviewer):
    agent.save(run, {"db_password": SECRET}, label=f"Connected with {SECRET}").expect(201)
    agent.save(run, {"step": 3}, label=f"Still using {SECRET}").expect(201)
    claim = agent.claim(run, "notify", summary=f"Send {SECRET}", text=f"Use {SECRET}").expect(202)
    action, review = f"actions/{claim.action_id}", f"reviews/{claim.review.review_id}"
    pages = ("/", "/queue.csv", "/runs/", f"/runs/{run.run_id}/", f"/{action}/", f"/{review}/")
    routes = ("checkpoints", action, "reviews", f"runs/{run.run_id}/actions")

    for address in (*pages, *(f"/api/v1/{route}" for route in routes)):
        shown = page(reviewer, address).replace("\\u2022", "•")
        assert (SECRET in shown, HIDDEN in shown) == (False, True), address
    assert columns_holding(SECRET[:8]) == set()
    assert labels(agent, run)[0] == f"Still using {SECRET}"
    assert agent.get(f"actions/{claim.action_id}").params == {"text": f"Use {SECRET}"}


def graph_write(agent, run, reviewer):
    values = [[0, "db_password", ["json", json.dumps(SECRET)]]]
    task = {"framework_id": "1", "task_id": "t", "task_path": "", "values": values}
    return agent.post("langgraph/steps", **THREAD, writes=[task])


def graph_config(agent, run, reviewer):
    task = {"framework_id": "1", "task_id": "t", "task_path": "", "values": []}
    state = {"metadata": ["json", json.dumps({"db_password": SECRET})]}
    step = {"framework_id": "2", "parent_id": "1", "state": state, "writes": [task]}
    return agent.post("langgraph/steps", **THREAD, **step)


def result(agent, run, reviewer):
    reviewer.approve(agent.claim(run, "rotate").review).expect(201)
    return agent.report(agent.claim(run, "rotate"), result={"password": SECRET})


SAID = f"password={SECRET}"
SOURCES = {
    "state": lambda agent, run, _: agent.save(run, [{"api_key": SECRET}]),
    "label": lambda agent, run, _: agent.save(run, 1, label=SAID),
    "tag": lambda agent, run, _: agent.save(run, 1, tags={"password": SECRET}),
    "plan": lambda agent, run, _: agent.save(run, 1, plan=[{"step": SAID, "status": "done"}]),
    "graph write": graph_write,
    "graph config": graph_config,
    "parameter": lambda agent, run, _: agent.claim(run, "log_in", password=SECRET),
    "summary": lambda agent, run, _: agent.claim(run, "log_in", summary=SAID),
    "result": result,
    "edit": lambda agent, run, who: who.edit(agent.claim(run, "log_in").review, password=SECRET),
    "question": lambda agent, run, _: agent.ask(run, question=SAID),
    "error": lambda agent, run, _: agent.finish(run, "failed", error=SAID),
    "note": lambda _, run, who: who.post(f"runs/{run.run_id}/notes", text=SAID),
    "rejection": lambda agent, run, who: who.reject(agent.claim(run, "pay").review, SAID),
    "stop": lambda _, run, who: who.stop(run, SAID),
}


@pytest.mark.parametrize("source", SOURCES)
def test_a_secret_learnt_later_is_hidden_in_an_earlier_label(source, agent, run, reviewer):
    agent.save(run, {"step": 2}, label=f"Tried {SECRET}").expect(201)

    SOURCES[source](agent, run, reviewer).expect(200, 201, 202)

    assert f"Tried {HIDDEN}" in labels(reviewer, run)
    assert columns_holding(SECRET[:8]) == set()


def test_no_search_spells_out_a_secret_that_was_learnt_later(agent, run, reviewer):
    step = agent.save(run, 2, label=f"Tried x{SECRET} twice").expect(201)
    steps = f"/runs/{run.run_id}/checkpoints/"
    assert finds(reviewer, run, "xQv7")
    assert step.checkpoint_id in page(reviewer, steps, q="Qv7")

    agent.save(run, {"db_password": SECRET}, label=f"Kept {SECRET}").expect(201)

    assert [text for text in ("xQv7", "Qv7", "xw94", SECRET) if finds(reviewer, run, text)] == []
    assert step.checkpoint_id not in page(reviewer, steps, q="Qv7")
    assert all(finds(reviewer, run, text) for text in ("tri twice", "kept", "alert-1", "u-17"))
    assert step.checkpoint_id in page(reviewer, steps, q="TWICE")


def test_one_runs_secret_hides_nothing_in_another(agent, run, reviewer):
    """Or an agent could hide what it likes in the runs of others."""
    other = agent.start("alert-2")
    agent.save(other, 2, label=f"Order {SECRET}").expect(201)
    agent.save(run, {"db_password": SECRET}).expect(201)

    assert f"Order {SECRET}" in page(reviewer, "/runs/")


def test_forks_hide_what_their_source_knew_and_what_the_original_learns_later(agent, run, reviewer):
    later = "Zr52-nnQx8wLk"
    early = agent.save(run, {"said": f"{SECRET} {later}"}).expect(201)
    fork = agent.start(agent.fork(early).expect(201).name)
    agent.save(fork, {"db_password": SECRET}).expect(201)
    second = agent.fork(agent.checkpoint(fork, 1), "second").expect(201)
    agent.save(run, {"db_password": later}).expect(201)

    assert reviewer.get(f"checkpoints/{second.head_id}").state == {"said": f"{HIDDEN} {HIDDEN}"}


def test_lists_read_no_state_and_take_no_query_for_each_run(agent, reviewer):
    def add_a_run(name):
        run = agent.start(name, input={"db_password": SECRET})
        agent.fork(agent.save(run, 2, label=SECRET), f"{name}-fork").expect(201)
        agent.claim(run, "notify", summary=SECRET).expect(202)
        examine_actions()

    lists = ("/", "/runs/", "/log/", "/api/v1/runs", "/api/v1/checkpoints", "/api/v1/reviews")
    # The second repeats the first, so the queue makes its one query for repeated actions.
    add_a_run("first")
    add_a_run("second")
    few = {address: queries_for(reviewer, address) for address in lists}
    for name in "abc":
        add_a_run(name)

    with CaptureQueriesContext(connection) as made:
        many = {address: queries_for(reviewer, address) for address in lists}

    assert many == few
    assert not [query for query in made if "encrypted_state" in query["sql"]]


@pytest.mark.parametrize(
    "secrets",
    [
        [f"pw-{number}-Xk29" for number in range(MOST_SECRETS + 1)],
        ["x1" * MOST_CHARACTERS],
    ],
    ids=["too many", "too long"],
)
def test_past_its_limit_a_run_hides_whatever_could_be_a_secret(secrets, agent, run, reviewer):
    agent.save(run, [{"password": each} for each in secrets]).expect(201)
    agent.save(run, {"password": "Zr52-nnQx8wLk-" * 9}).expect(201)
    agent.save(run, 4, label=f"Refunded 1,200.00 with {SECRET}").expect(201)

    assert labels(reviewer, run)[0] == f"Refunded 1,200.00 with {HIDDEN}"
    kept = json.loads(Run.objects.get().secret_list)
    assert len(kept) <= MOST_SECRETS + 1
    assert sum(map(len, kept)) <= MOST_CHARACTERS + 100


def test_a_secret_that_every_state_repeats_is_logged_once(agent, run, reviewer):
    for step in range(3):
        agent.save(run, {"db_password": SECRET, "step": step}).expect(201)

    assert reviewer.events(run).count("run.secrets_found") == 1


@pytest.mark.parametrize("changed", [b"", b"not what was stored"])
def test_verification_names_a_changed_list_of_secrets(changed, agent, run, reviewer):
    agent.save(run, {"db_password": SECRET}, label=f"With {SECRET}").expect(201)
    seal()
    assert damage() == ""

    Run.objects.update(encrypted_secret_list=changed)
    agent.save(run, {"db_password": "Zr52-nnQx8wLk"}).expect(201)

    assert "differs from the log in: secrets" in damage()
    if changed:
        assert f"With {HIDDEN}" in labels(reviewer, run)


def test_the_secrets_are_erased_with_their_run(agent, run, reviewer, colleague):
    agent.save(run, {"db_password": SECRET}).expect(201)
    agent.finish(run).expect(200)
    assert "Run.secret_list" in places_of(SECRET.lower())

    carry_out(colleague, ask_for_run(reviewer, run))

    assert places_of(SECRET.lower()) == set()
    assert bytes(Run.objects.get().encrypted_secret_list) == b""


@pytest.mark.parametrize("kind", ["stop", "rollback", "pack"])
def test_the_reason_of_a_job_for_many_runs_hides_their_secrets(kind, agent, reviewer, colleague):
    for name in ("first", "second"):
        run = agent.start(name, tags={"case": "FR-1"})
        agent.save(run, {"db_password": SECRET}, tags={"version": "2"}).expect(201)
    reason = f"The agent sent {SECRET} out"
    if kind == "pack":
        job = reviewer.post("tenants/retail/exports", case="FR-1", reason=reason)
    else:
        body = {"operation": kind, "version": "2"}
        at = reviewer.post("tenants/retail/bulk-jobs/previews", **body).expect(200).previewed_at
        job = reviewer.post("tenants/retail/bulk-jobs", previewed_at=at, reason=reason, **body)
    own = f"/jobs/{job.expect(202).job_id}/"

    assert f"The agent sent {HIDDEN} out" in page(reviewer, own)
    for address in (own, "/", "/jobs/", "/log/"):
        assert SECRET not in page(colleague, address), address
    assert SECRET not in page(colleague, "/jobs/", format="csv")
