from checkpoints.policy.services.tallies import sweep
from tests.backup.conftest import end_recovered_state
from tests.policy.rules import frees, on_record
from tests.policy.test_records import AGAIN, FREED, UNCLEAR, change, ground, save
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


def test_a_total_that_may_lack_a_lost_action_frees_nothing_until_that_leaves_its_window(
    backup, set_policy, agent, other_agent, reviewer, colleague, later
):
    by_payee = limit("/payee", action="pay")
    elsewhere = limit("/payee", 600, action="wire")
    of_another = limit("/payee", 700, action="p*", agents=["dispute-resolver"])
    set_policy(FREE, limit(), by_payee, elsewhere, of_another)
    backup.take()
    give(agent, 450, user="Mia")
    give(agent, 450, user="noah", name="pay", payee="X")

    backup.recover(reviewer, colleague)
    end_recovered_state(reviewer, colleague)

    over = give(agent, 100, user=" mia")
    assert (over.status, give(agent, 100, name="pay", payee="X").status) == ("waiting", "waiting")
    assert "A recovery from a backup may have lost" in reviewer.client.get(over.review.url).text
    unaffected = [
        give(agent, 100, user="noah"),
        give(agent, 100, name="wire", payee="X"),
        give(other_agent, 100, name="post", payee="X"),
    ]
    assert {each.status for each in unaffected} == {"go"}
    later(hours=24, minutes=1)
    assert give(agent, 100, user="Mia").status == "go"
    assert not damage()


def test_a_look_up_from_before_a_lost_action_is_stale(
    backup, set_policy, agent, reviewer, colleague
):
    set_policy(frees(on_record("/insured", "==", "yes")), frees(name="Any", action="change*"))
    runs = [agent.start(f"run-{n}", f"user-{n}") for n in range(len(AGAIN))]
    for run, (first, _) in zip(runs, AGAIN, strict=True):
        save(agent, run, first)
    backup.take()
    for run in runs:
        change(agent, run)

    backup.recover(reviewer, colleague)
    end_recovered_state(reviewer, colleague)

    for run, (_, again) in zip(runs, AGAIN, strict=True):
        agent.resume(run).expect(200)
        assert ground(agent, run) == UNCLEAR
        save(agent, run, again)
        assert ground(agent, run) == FREED


def test_totals_go_on_under_a_new_master_key(key_file, set_policy, agent):
    set_policy(FREE, limit())
    give(agent)
    sweep()

    command("rotate_master_key", "--generate")
    key_file.restart_with(key_file.keys[-1])

    assert total(give(agent)) == 200
    assert not damage()
