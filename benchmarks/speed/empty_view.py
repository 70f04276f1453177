"""A Django project with no middleware and no database, whose one view does nothing."""

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import re_path

settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["127.0.0.1"])
urlpatterns = [re_path("", lambda request: HttpResponse())]
application = get_wsgi_application()
