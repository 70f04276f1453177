import uuid

from django.contrib.auth.models import Group
from django.db import models

from tenants.models.person import Person
from tenants.models.tenant import Tenant

LONGEST_TEAM_NAME = 100


class Team(models.Model):
    """People to whom the policy routes reviews. Membership gives no role and opens no run."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="teams", db_index=False)
    name = models.CharField(max_length=LONGEST_TEAM_NAME)
    # It holds the members. Its own name is unique across tenants, so it is made from the id.
    group = models.OneToOneField(Group, models.PROTECT, related_name="team")

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="team_name")]

    @property
    def members(self) -> models.QuerySet[Person]:
        return Person.objects.filter(groups=self.group_id).order_by("username")
