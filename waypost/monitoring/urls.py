from django.urls import path

from waypost.monitoring.page import status

urlpatterns = [path("operator/status/", status, name="status")]
