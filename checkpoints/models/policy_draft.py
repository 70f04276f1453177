import uuid
from typing import Self

from django.db import models
from django.db.models import Q

from audit.content import EncryptedBytes, EncryptedText
from audit.models import Stream
from tenants.access import Caller, Right, tenant_ids_with
from tenants.models import Person, Tenant


class PolicyDraftQuerySet(models.QuerySet["PolicyDraft"]):
    def visible_to(self, actor: Caller) -> Self:
        """Until it is proposed, a draft is its author's, and the admins' once it is handed over."""
        if not isinstance(actor, Person):
            return self.none()
        own = Q(author=actor, tenant__in=tenant_ids_with(actor, Right.DRAFT_POLICY))
        to_propose = Q(tenant__in=tenant_ids_with(actor, Right.ADMINISTER))
        return self.filter(own | to_propose & ~Q(handed_over_at=None), job=None)


class PolicyDraft(models.Model):
    """The rules that one person is working on, until they are proposed."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="policy_drafts")
    author = models.ForeignKey(Person, models.PROTECT, related_name="+", db_index=False)
    # The version of the policy that it is meant to replace.
    based_on = models.PositiveIntegerField()
    handed_over_at = models.DateTimeField(null=True)
    job = models.OneToOneField("Job", models.PROTECT, null=True, related_name="draft")

    encrypted_rules = models.BinaryField()
    # What was typed into the forms of rules that are not saved yet, as JSON.
    encrypted_unsaved = models.BinaryField(default=b"")
    encrypted_reason = models.BinaryField(default=b"")

    rules = EncryptedBytes(associated_data="policy draft {id} rules")
    unsaved = EncryptedBytes(associated_data="policy draft {id} unsaved")
    reason = EncryptedText(associated_data="policy draft {id} reason")

    objects = PolicyDraftQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "author"], condition=Q(job=None), name="one_open_policy_draft"
            )
        ]

    def get_absolute_url(self) -> str:
        return f"/policy/drafts/{self.id}/"

    @property
    def stream(self) -> Stream:
        return self.tenant.stream


class PolicyPreview(models.Model):
    """What a preview's job found. It is deleted after a day."""

    job = models.OneToOneField("Job", models.CASCADE, primary_key=True, related_name="preview")
    encrypted_effect = models.BinaryField()

    effect = EncryptedBytes(associated_data="policy preview {id} effect")

    @property
    def id(self) -> uuid.UUID:
        return self.job_id

    @property
    def stream(self) -> Stream:
        return self.job.stream
