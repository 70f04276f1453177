from django.urls import path

from checkpoints.jobs import api
from checkpoints.jobs.pages import job, job_list
from checkpoints.web.api.routing import api_paths

urlpatterns = [
    *api_paths(
        {
            "jobs": api.Jobs,
            "jobs/<id:job_id>": api.Job,
            "jobs/<id:job_id>/items": api.JobItems,
            "jobs/<id:job_id>/description": api.JobDescription,
            "jobs/<id:job_id>/approval": api.Approval,
            "jobs/<id:job_id>/cancellation": api.Cancellation,
        }
    ),
    path("jobs/", job_list.jobs_page, name="jobs"),
    path("jobs/<id:job_id>/", job.job_page, name="job"),
    path("jobs/<id:job_id>/progress/", job.job_progress, name="job_progress"),
]
