import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "waypost.settings")

app = Celery("waypost")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
# Requests run on many threads, and Celery's "current app" is per thread.
app.set_default()
