import uuid

from django.db import models
from django.utils import timezone

from tenants.models.person import Person
from tenants.models.team import Team
from tenants.models.tenant import Role, Tenant


class GroupMapping(models.Model):
    """Gives a role or a team to the members of a provider's group, except to `added_by`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="group_mappings")
    # Another provider's group of the same name is another group.
    issuer = models.CharField(max_length=255)
    group = models.TextField()
    role = models.CharField(max_length=20, choices=Role.choices, blank=True)
    team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="group_mappings")
    added_by = models.ForeignKey(Person, models.PROTECT, related_name="+")
    added_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "issuer", "group", "role"],
                condition=models.Q(team=None),
                name="one_role_mapping",
            ),
            models.UniqueConstraint(fields=["team", "issuer", "group"], name="one_team_mapping"),
        ]
