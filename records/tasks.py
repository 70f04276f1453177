import logging

from celery import shared_task

from audit.models import Log
from audit.sealing import CannotSeal, seal_now
from records.services.verifying import verify_what_is_due

logger = logging.getLogger(__name__)


@shared_task
def seal_logs() -> None:
    for log in Log.objects.all():
        try:
            seal_now(log)
        except CannotSeal as trouble:
            logger.error("Log %s was not sealed: %s. Run `waypost verify_log`.", log.id, trouble)
        except Exception:
            logger.exception("Log %s was not sealed. The other logs go on.", log.id)


@shared_task
def verify_logs() -> None:
    verify_what_is_due()
