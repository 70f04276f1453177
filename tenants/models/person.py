import uuid
from datetime import datetime
from functools import cached_property

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone
from guardian.models import UserObjectPermissionBase

from audit.actors import Identity
from audit.models import Stream
from tenants.models.tenant import Role, Tenant


class Person(AbstractUser):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    is_operator = models.BooleanField(default=False)
    time_zone = models.CharField(max_length=64, default="UTC")
    # Who they are at the identity provider. Both are empty for someone who has a password.
    issuer = models.CharField(max_length=255, blank=True)
    subject = models.TextField(blank=True)
    # Their groups at the last sign-in, as far as any tenant maps them.
    provider_groups = models.JSONField(default=list, blank=True)
    totp_since = models.DateTimeField(null=True, blank=True)
    # No session that began before this counts. The identity provider sets it by a logout.
    sessions_ended_at = models.DateTimeField(null=True, blank=True)
    # On a merged duplicate: the account that remains. Old rows still point at the duplicate.
    merged_into = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="merged_accounts"
    )

    # The tenant whose pages this request is for, if any.
    acting_in: Tenant | None = None
    # True for a request whose sign-in took no code from an authenticator app.
    lacks_totp = False

    class Meta:
        default_permissions = ()
        constraints = [
            # Guardian lets a superuser past every check.
            models.CheckConstraint(condition=models.Q(is_superuser=False), name="no_superusers"),
            models.UniqueConstraint(Lower("username"), name="username_in_any_case"),
            models.UniqueConstraint(
                fields=["issuer", "subject"], condition=~models.Q(issuer=""), name="one_identity"
            ),
        ]

    @property
    def identity(self) -> Identity:
        return Identity("person", self.id, self.username)

    @cached_property
    def account_ids(self) -> frozenset[uuid.UUID]:
        """This account and those merged into it. Four eyes takes them all for one person."""
        return frozenset({self.id, *self.merged_accounts.values_list("id", flat=True)})

    @cached_property
    def roles(self) -> dict[uuid.UUID, set[Role]]:
        """The roles held in each tenant that is neither suspended nor closed to this sign-in."""
        roles: dict[uuid.UUID, set[Role]] = {}
        for tenant_id, codename, requires_totp, suspended_at in self._grants:
            if not (suspended_at or (requires_totp and self.lacks_totp)):
                roles.setdefault(tenant_id, set()).add(Role(codename))
        return roles

    @property
    def closed_tenants(self) -> models.QuerySet[Tenant]:
        """The tenants that require a TOTP code which this sign-in lacks. No query if none does."""
        ids = {tenant_id for tenant_id, _, _, suspended_at in self._grants if not suspended_at}
        return Tenant.objects.filter(id__in=ids - set(self.roles)).order_by("name")

    @property
    def suspended_tenants(self) -> models.QuerySet[Tenant]:
        """The suspended tenants in which they hold a role. No query if there is none."""
        ids = {tenant_id for tenant_id, _, _, suspended_at in self._grants if suspended_at}
        return Tenant.objects.filter(id__in=ids).order_by("name")

    @cached_property
    def _grants(self) -> list[tuple[uuid.UUID, str, bool, datetime | None]]:
        return list(
            TenantGrant.objects.filter(user=self, user__is_active=True).values_list(
                "content_object",
                "permission__codename",
                "content_object__requires_totp",
                "content_object__suspended_at",
            )
        )

    @cached_property
    def team_names(self) -> frozenset[tuple[uuid.UUID, str]]:
        """The teams that they are in, each as its tenant's id and its name."""
        return frozenset(self.groups.exclude(team=None).values_list("team__tenant", "team__name"))

    def forget_teams(self) -> None:
        vars(self).pop("team_names", None)

    def forget_accounts(self) -> None:
        vars(self).pop("account_ids", None)

    def forget_roles(self) -> None:
        vars(self).pop("roles", None)
        vars(self).pop("_grants", None)

    def get_session_auth_hash(self) -> str:
        """Like a new password, setting up or removing an authenticator app ends every session."""
        app = f" {self.totp_since.timestamp()}" if self.totp_since else ""
        return super().get_session_auth_hash() + app

    def granted_in(self, tenant: Tenant) -> set[Role]:
        """The roles as stored now, even in a suspended tenant. No check of a right uses this."""
        grants = TenantGrant.objects.filter(user=self, content_object=tenant)
        return set(map(Role, grants.values_list("permission__codename", flat=True)))

    def stream_in(self, tenant: Tenant) -> Stream:
        return Stream.objects.get(membership__person=self, membership__tenant=tenant)

    def own_stream(self) -> Stream | None:
        if self.acting_in:
            return self.stream_in(self.acting_in)
        streams = Stream.objects.filter(membership__person=self, membership__tenant__in=self.roles)
        return streams.order_by("membership__id").first()


class Membership(models.Model):
    """A person's stream in a tenant's log. It outlives their roles there."""

    person = models.ForeignKey(Person, models.PROTECT, related_name="memberships")
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="memberships")
    stream = models.OneToOneField(Stream, models.PROTECT, related_name="membership")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person", "tenant"], name="one_membership")]


class TenantGrant(UserObjectPermissionBase):
    """Guardian's table of roles, with a real foreign key so that lists can join on it."""

    content_object = models.ForeignKey(Tenant, models.CASCADE, related_name="grants")
    granted_by = models.CharField(max_length=255, blank=True)
    granted_at = models.DateTimeField(default=timezone.now)
