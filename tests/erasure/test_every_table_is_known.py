from django.apps import apps
from django.db.models import ForeignKey

from checkpoints.models import Job, Run
from records.erasing.runs import DESTROYED, KEPT


def tables_that_lead_to_a_run():
    """A job about many runs outlives them, so what points only at a job is not a run's."""
    found = {Run}
    while more := {
        model
        for model in apps.get_models(include_auto_created=True)
        for field in model._meta.concrete_fields
        if model not in found
        and (
            field.name == "run_id"
            or (isinstance(field, ForeignKey) and field.related_model in found - {Job})
        )
    }:
        found |= more
    return found - {Run}


def test_erasure_knows_every_table_that_leads_to_a_run():
    assert tables_that_lead_to_a_run() - {*DESTROYED, *KEPT} == set()


def test_a_table_that_erasure_keeps_has_no_room_for_free_text_or_content():
    roomy = {
        f"{model.__name__}.{field.name}"
        for model in KEPT
        for field in model._meta.concrete_fields
        if field.get_internal_type() in ("TextField", "BinaryField")
    }
    assert roomy == set()
