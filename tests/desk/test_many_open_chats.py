"""Every page counts the queue, so that must not go through the chats that nobody finishes."""

from checkpoints.desk.queries import Kind, Queue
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
