import uuid

from django.db import models

from audit.models import Log, Stream


class Role(models.TextChoices):
    """Each is a django-guardian permission on a tenant, with this codename."""

    REVIEWER = "reviewer"
    AUDITOR = "auditor"
    ADMIN = "admin"
    REVEAL = "reveal"


class Tenant(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=255)
    four_eyes = models.BooleanField(default=True)
    requires_totp = models.BooleanField(default=False)
    log = models.OneToOneField(Log, models.PROTECT, related_name="tenant")
    stream = models.OneToOneField(Stream, models.PROTECT, related_name="tenant")
    suspended_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = ()
        permissions = tuple(Role.choices)
