import pytest
from celery import current_app
from django.template.loader import get_template

from checkpoints.models import JOB_KINDS, Job


@pytest.mark.parametrize("name", Job.Kind.values)
def test_every_kind_of_job_has_a_definition_a_task_and_a_page(name):
    current_app.loader.import_default_modules()

    assert JOB_KINDS[name].task in current_app.tasks
    assert get_template(f"jobs/kinds/{name}.html")
