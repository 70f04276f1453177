from celery import shared_task
from django.contrib.sessions.backends.db import SessionStore

from tenants.services import outbox, sent_forms


@shared_task(name="tenants.tasks.send_webhooks")
def send_webhooks() -> None:
    """One turn for each task, so that other tasks in the queue come between."""
    if outbox.send_due():
        outbox.wake_a_worker()


@shared_task(name="tenants.tasks.prune_sessions")
def prune_sessions() -> None:
    SessionStore.clear_expired()


prune_deliveries = shared_task(name="tenants.tasks.prune_deliveries")(outbox.prune)
forget_old_forms = shared_task(name="tenants.tasks.forget_old_forms")(sent_forms.forget_old_forms)
