import logging

from celery import shared_task

from audit.models import Log
from audit.seals.sealing import CannotSeal, seal_now
from records.erasing.cleanup import finalize_erasures
from records.journal.writing import write_lines_due
from records.services import exports, retention
from records.services.verification import verify_what_is_due
from tenants.models import Tenant

logger = logging.getLogger(__name__)


@shared_task(name="records.tasks.seal_logs")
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


@shared_task(name="records.tasks.finish_erasures")
def finish_erasures() -> None:
    """Finish erasures that a cancelled job or a killed worker left out of the journal."""
    for tenant in Tenant.objects.all():
        try:
            finalize_erasures(tenant)
        except Exception:
            logger.exception("The erasures of %s are not final. The others go on.", tenant.slug)


@shared_task(name="records.tasks.apply_retention")
def apply_retention() -> None:
    more = False
    for tenant in Tenant.objects.exclude(retentions=None):
        try:
            more |= retention.remove_what_is_due(tenant)
        except Exception:
            logger.exception("The retention of %s broke off. The others go on.", tenant.slug)
    if more:
        apply_retention.delay()


verify_logs = shared_task(name="records.tasks.verify_logs")(verify_what_is_due)
remove_old_packs = shared_task(name="records.tasks.remove_old_packs")(exports.remove_old_packs)
