import uuid
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from audit.content import EncryptedText
from audit.models import Stream
from audit.references import ReferenceField, TermField
from checkpoints.models.job import Job
from checkpoints.models.run import Run, visible_runs
from tenants.access import Caller, Right, tenant_ids_with
from tenants.models import Person, Tenant


class HoldQuerySet(models.QuerySet["Hold"]):
    def visible_to(self, actor: Caller) -> Self:
        if not isinstance(actor, Person):
            return self.none()
        on_a_reference = Q(run=None, tenant__in=tenant_ids_with(actor, Right.READ))
        return self.filter(on_a_reference | visible_runs(actor, "run__", with_replays=True))

    def in_force(self) -> Self:
        return self.filter(released_at=None)


class Hold(models.Model):
    """A legal hold on a run with its forks, or on all runs of a case, a customer or a user."""

    class Scope(models.TextChoices):
        RUN = "run", "run"
        CASE = "case", "case"
        CUSTOMER = "customer", "customer"
        USER = "user_id", "user"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="holds")
    scope = models.CharField(max_length=20, choices=Scope)
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="holds")
    # Empty too if a recovery placed the hold again, and found no run to take the reference from.
    reference = ReferenceField(blank=True)
    # The reference as `search_terms.whole` normalises it, the same for all spellings, so a user's
    # hold must match by `reference` too. If that was lost, this is the journal's keyed hash of it.
    term = TermField(default=b"", db_index=True)
    # The run's stream, or else its own, so that erasure can destroy the reference and the reasons.
    stream = models.ForeignKey(Stream, models.PROTECT, related_name="holds")

    # None if a recovery placed it again for someone who had joined after the backup.
    placed_by = models.ForeignKey(
        Person, models.PROTECT, null=True, related_name="+", db_index=False
    )
    placed_at = models.DateTimeField(default=timezone.now)
    released_by = models.ForeignKey(
        Person, models.PROTECT, null=True, related_name="+", db_index=False
    )
    released_at = models.DateTimeField(null=True)

    # The jobs that placed and released it together with other holds, and that own the reasons.
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="placed_holds")
    release_job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="released_holds")

    encrypted_reason = models.BinaryField()
    encrypted_release_reason = models.BinaryField(default=b"")

    reason = EncryptedText(associated_data="hold {id} reason")
    release_reason = EncryptedText(associated_data="hold {id} release_reason")

    objects = HoldQuerySet.as_manager()

    def get_absolute_url(self) -> str:
        return f"/holds/{self.id}/"

    @property
    def reference_is_lost(self) -> bool:
        return not self.run_id and not self.reference

    def was_guessed_by(self, person: Caller | None) -> bool:
        """Whether they typed its reference without a reveal, so must not learn who masks it."""
        if self.run_id or self._state.adding or not isinstance(person, Person):
            return False
        if self.placed_by_id not in person.account_ids:
            return False
        placing = self.stream.entries.filter(event="hold.placed").first()
        return bool(placing and placing.content.get("without_reveal"))

    @property
    def what(self) -> str:
        if self.reference_is_lost:
            return f"a {self.get_scope_display()} whose reference was lost in a recovery"
        return "the run" if self.run_id else f"the {self.get_scope_display()} {self.reference}"
