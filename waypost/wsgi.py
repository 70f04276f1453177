from importlib import import_module

from django.conf import settings
from django.core.signals import request_started
from django.core.wsgi import get_wsgi_application

from audit.database import set_timeouts
from audit.presence import register_node
from audit.write_priority import set_write_priority
from waypost import startup
from waypost.http.connections import skip_health_check_if_busy

startup.load_settings()
startup.open_database()
# Locks are held for milliseconds, so fail fast. The caller can retry without holding a desk.
set_timeouts(lock_seconds=2)
set_write_priority(goes_first=True)
register_node()
request_started.connect(skip_health_check_if_busy)

with startup.importing():
    from waypost.http.admission import Admission

    application = Admission(get_wsgi_application())
    import_module(settings.ROOT_URLCONF)
