from django.db import models

from tenants.models.person import Person
from tenants.models.tenant import Tenant


class MailDue(models.Model):
    """A person has yet to be told of a review. The row goes when the mail server takes the mail."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+")
    person = models.ForeignKey(Person, models.CASCADE, related_name="+", db_index=False)
    review_id = models.UUIDField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["person", "review_id"], name="mail_due_once")
        ]
