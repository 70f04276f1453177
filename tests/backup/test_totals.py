from checkpoints.policy.services.tallies import sweep
from tests.backup.conftest import end_recovered_state
from tests.policy.totals import FREE, give, limit, total
from tests.records.story import command, damage


def test_a_total_from_after_the_backup_counts_what_the_backup_holds(
    backup, set_policy, agent, reviewer, colleague, admin
):
    set_policy(FREE)
    give(agent, 450)
    backup.take()
    set_policy(FREE, limit())

    backup.recover(reviewer, colleague)
    end_recovered_state(reviewer, colleague)

    assert [give(agent, amount).status for amount in (50, 1)] == ["go", "waiting"]
    assert not damage()


def test_totals_go_on_under_a_new_master_key(key_file, set_policy, agent):
    set_policy(FREE, limit())
    give(agent)
    sweep()

    command("rotate_master_key", "--generate")
    key_file.restart_with(key_file.keys[-1])

    assert total(give(agent)) == 200
    assert not damage()
