import pytest

from checkpoints.models import Run


@pytest.mark.parametrize("column", ["status", "lease", "woken", "resume_required"])
def test_only_a_transition_changes_a_runs_state(column):
    with pytest.raises(AssertionError, match="transitions"):
        Run().change(**{column: None})


def test_a_transition_on_an_old_copy_writes_only_its_own_columns(run):
    old_copy = Run.objects.get()
    Run.objects.update(restricted=True, head_seq=7)

    old_copy.stop()

    stored = Run.objects.values_list("status", "lease", "restricted", "head_seq").get()
    assert stored == ("stopped", None, True, 7)
