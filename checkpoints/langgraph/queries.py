"""Which of a thread's checkpoints LangGraph can still see."""

from django.db.models import Exists, OuterRef, QuerySet

from checkpoints.models import Checkpoint


def current_checkpoints(checkpoints: QuerySet[Checkpoint]) -> QuerySet[Checkpoint]:
    """The checkpoints that LangGraph has neither deleted nor saved again under the same id."""
    saved_again = Checkpoint.objects.filter(
        run=OuterRef("run"),
        framework_id__gt="",
        framework_id=OuterRef("framework_id"),
        namespace=OuterRef("namespace"),
        seq__gt=OuterRef("seq"),
    )
    return checkpoints.filter(~Exists(saved_again), framework_id__gt="", hidden_by=None)
