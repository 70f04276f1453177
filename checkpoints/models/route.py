from django.db import models

from checkpoints.models.review import Review
from tenants.models import Tenant
from tenants.models.team import LONGEST_TEAM_NAME


class Route(models.Model):
    """A team that must be among a review's approvers.

    It holds names, as the policy does, so that a closed review says what they were at the time.
    """

    review = models.ForeignKey(Review, models.PROTECT, related_name="routes")
    team = models.CharField(max_length=LONGEST_TEAM_NAME)
    # Once the review is escalated, this team's members may stand for `team` too.
    escalate_to = models.CharField(max_length=LONGEST_TEAM_NAME, blank=True)
    # Whether someone has approved for the team since the review last changed.
    met = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]

    @property
    def teams_with_authority(self) -> list[str]:
        is_escalated = self.escalate_to and self.review.escalated_at
        return [self.team, self.escalate_to] if is_escalated else [self.team]


class Shortage(models.Model):
    """Reviews wait for this team, and nobody is able to approve them.

    Admins see it, so it says neither which reviews nor how many. The row goes when that ends.
    """

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="shortages", db_index=False)
    # Empty for reviews that are routed to no team.
    team = models.CharField(max_length=LONGEST_TEAM_NAME, blank=True)
    # The ids of the admins who have had the mail.
    told = models.JSONField(default=list)

    class Meta:
        ordering = ["team"]
        constraints = [models.UniqueConstraint(fields=["tenant", "team"], name="one_shortage")]
