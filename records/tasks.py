import logging

from celery import shared_task

from audit.models import Log
from audit.seals.sealing import CannotSeal, seal_now
from checkpoints.jobs.services.jobs import run_job
from checkpoints.policy.services.policy import do_change_job
from records.erasing.finishing import make_final
from records.journal.writing import write_lines_due
from records.services import erasure, exports, pack_job, retention
from records.services.verification import verify_what_is_due
from tenants.models import Tenant

logger = logging.getLogger(__name__)


@shared_task
def seal_logs() -> None:
    for log in Log.objects.all():
        try:
            write_lines_due(log)
        except Exception:
            logger.exception("The journal of log %s lags. Sealing goes on.", log.id)
        try:
            seal_now(log)
        except CannotSeal as trouble:
            logger.error("Log %s was not sealed: %s. Run `waypost verify_log`.", log.id, trouble)
        except Exception:
            logger.exception("Log %s was not sealed. The other logs go on.", log.id)


@shared_task
def verify_logs() -> None:
    verify_what_is_due()


@shared_task
def erase(job_id: str) -> None:
    run_job(job_id, erasure.do_erasure_job)


@shared_task
def finish_erasures() -> None:
    """For what a cancelled job or a killed worker left between erasing and the journal."""
    for tenant in Tenant.objects.all():
        try:
            make_final(tenant)
        except Exception:
            logger.exception("The erasures of %s are not final. The others go on.", tenant.slug)


@shared_task
def change_retention(job_id: str) -> None:
    run_job(job_id, lambda job: do_change_job(job, retention.add_version))


@shared_task
def apply_retention() -> None:
    more = False
    for tenant in Tenant.objects.exclude(retentions=None):
        try:
            more |= retention.remove_what_is_due(tenant)
        except Exception:
            logger.exception("The retention of %s broke off. The others go on.", tenant.slug)
    if more:
        apply_retention.delay()


@shared_task
def make_pack(job_id: str) -> None:
    run_job(job_id, pack_job.do_export_job)


@shared_task
def remove_old_packs() -> None:
    exports.remove_old_packs()
