"""The routes behind the LangGraph saver, called as another client might."""

THREAD = {"user_id": "u-17", "run": "thread"}


def task(name):
    return {
        "framework_id": "1",
        "task_id": name,
        "task_path": "",
        "values": [[0, "c", ["null", ""]]],
    }


def save(agent, framework_id, state, **more):
    return agent.post(
        "langgraph/steps", **THREAD, framework_id=framework_id, state=state, **more
    ).expect(201)


def test_a_repeated_checkpoint_keeps_the_writes_that_are_new(agent):
    seqs = [save(agent, "1", {}, writes=[task(name)]).seq for name in ("a", "a", "b")]

    [step] = agent.get("langgraph/steps", **THREAD).results
    assert (seqs, [each.task_id for each in step.writes]) == ([1, 1, 1], ["a", "b"])


def test_a_deleted_thread_reaches_the_agent_through_no_diff_or_plan(agent, reviewer):
    def saying(words):
        return {"values": {"said": ["json", f'"{words}"']}}

    first = save(agent, "1", saying("forget this"))
    agent.post("langgraph/deletions", **THREAD).expect(200)
    planned = agent.post(f"runs/{first.run_id}/plan", plan=[]).expect(201)

    for end in ("state", "diff"):
        assert (
            "forget this"
            not in agent.get(f"checkpoints/{planned.checkpoint_id}/{end}").response.text
        )
    assert "forget this" in reviewer.get(f"checkpoints/{planned.checkpoint_id}/diff").response.text
