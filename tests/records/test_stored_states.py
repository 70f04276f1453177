import pytest
from django.core.management import CommandError, call_command

from checkpoints.models import Checkpoint
from checkpoints.runs.storage.states import State, clear_head_cache, store_state
from tests.records.story import damage, seal


def test_two_swapped_states_are_both_named(agent, run, capsys):
    saved = [agent.save(run, {"step": step}).checkpoint_id for step in (2, 3)]
    seal()
    call_command("verify_log")
    rows = Checkpoint.objects.filter(id__in=saved).values_list("id", "encrypted_state")
    (first, first_state), (second, second_state) = rows
    Checkpoint.objects.filter(id=first).update(encrypted_state=second_state)
    Checkpoint.objects.filter(id=second).update(encrypted_state=first_state)

    with pytest.raises(CommandError):
        call_command("verify_log", tenant="retail")

    printed = capsys.readouterr().out
    assert all(checkpoint_id in printed for checkpoint_id in saved)


def test_a_state_encrypted_anew_with_the_master_key_is_named(agent, run):
    checkpoint = Checkpoint.objects.get(id=agent.save(run, {"step": 2}).checkpoint_id)
    seal()

    store_state(checkpoint, State(b'{"step": 9}'))
    checkpoint.save(update_fields=["encrypted_state"])
    clear_head_cache()

    assert f"{checkpoint.id} (number 2) is not the one that was saved" in damage()
