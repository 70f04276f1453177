"""A label is stored masked, and an earlier version masked less than this one."""

from checkpoints.models import Checkpoint

LABEL = "Told them that my PIN is 4821"


def test_only_its_agent_finds_a_checkpoint_by_a_label_that_is_now_masked(agent, run, reviewer):
    Checkpoint.objects.filter(run=run.run_id).update(label=LABEL)

    found = [len(each.get("checkpoints", label=LABEL).results) for each in (agent, reviewer)]

    assert found == [1, 0]
