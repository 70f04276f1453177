"""No page may go through all the chats that nobody finishes, though each counts the queue."""

from checkpoints.desk.queries import Kind, Queue
from checkpoints.models import Run
from tests.workbench.copies import add_runs, analyse


def test_stalled_runs_are_found_without_reading_the_open_chats(tenant, agent, reviewer, later):
    chat = agent.post("checkpoints", user_id="u-1", run="chat", state=1, tags={"case": "C-1"})
    add_runs(chat.run_id, 500)
    agent.start("quiet")
    agent.finish(agent.start("failed"), "failed").expect(200)
    later(hours=1)
    analyse()

    stalled = Queue(reviewer.row, tenant)._sources()[Kind.RUNS]

    assert sorted(run.name for run in stalled) == ["failed", "quiet"]
    assert "run_expecting_finish" in stalled.explain()


def test_a_runs_forks_are_found_without_reading_the_tenants_other_runs(run, reviewer):
    family = Run.objects.get(id=run.run_id).visible_family(reviewer.row)

    assert [str(each.id) for each in family] == [run.run_id]
    assert "run_by_" not in family.order_by("-created_at").explain()
