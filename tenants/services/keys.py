"""What admins do with keys. Each request reads its key afresh, so all of it holds at once."""

from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from audit.actors import Actor
from audit.columns import save_columns
from audit.recording import record
from audit.refusals import Refusal, find_one
from audit.transactions import service
from tenants import text
from tenants.events import Event
from tenants.models import Agent, AgentKey, Person, Tenant
from tenants.services.admin_guards import administer
from tenants.services.agents import create_key
from tenants.services.flags import raise_flag


def find_key(tenant: Tenant, key_id: UUID) -> AgentKey:
    keys = AgentKey.objects.filter(for_replay=False).select_related("agent__role")
    return find_one(keys.filter(id=key_id, agent__tenant=tenant), "key")


@service
def add_key(agent: Agent, *, actor: Person, user_id: str | None, lifetime: timedelta | None) -> str:
    administer(agent.tenant, actor)
    return create_flagged_key(agent, actor=actor, user_id=user_id, lifetime=lifetime)


def create_flagged_key(
    agent: Agent, *, actor: Actor, user_id: str | None, lifetime: timedelta | None = None
) -> str:
    """Whoever makes a key for an agent that exists can read what that agent has saved."""
    secret = create_key(agent, actor=actor, user_id=user_id, lifetime=lifetime)
    what = f"made a key ending {secret[-4:]} for the existing agent {agent.name}"
    raise_flag(agent.tenant, what, actor=actor)
    return secret


@service
def rotate_key(
    tenant: Tenant, key_id: UUID, *, actor: Person, overlap: timedelta, lifetime: timedelta | None
) -> str:
    """The new key has the same pin. The old one works on for `overlap`, never longer than due."""
    key = find_key(administer(tenant, actor), key_id)
    if key.revoked_at or key.rotated:
        detail = f"This key was {'revoked' if key.revoked_at else 'replaced'}. Make a new one."
        raise Refusal("key_closed", detail)
    secret = create_flagged_key(
        key.agent, actor=actor, user_id=key.user_id or None, lifetime=lifetime
    )
    before, end = key.expires_at, timezone.now() + overlap
    row = save_columns(key, expires_at=min(before or end, end), rotated=True)
    change = {"before": before, "after": key.expires_at, "successor": secret[-4:]}
    _record(key, Event.KEY_ROTATED, actor, **change, row=row)
    return secret


@service
def revoke_key(tenant: Tenant, key_id: UUID, *, actor: Person, reason: str = "") -> None:
    key = find_key(administer(tenant, actor), key_id)
    end_key(key, actor=actor, reason=text.prose("reason", reason))


def end_key(key: AgentKey, *, actor: Person, reason: str) -> None:
    if not key.revoked_at:
        row = save_columns(key, revoked_at=timezone.now())
        _record(key, Event.KEY_REVOKED, actor, reason=reason, row=row)


def _record(key: AgentKey, event: Event, actor: Person, **content: object) -> None:
    content = {"agent": key.agent.name, "ending": key.ending, **content}
    record(key.agent.stream, event, actor=actor, subject=key.id, content=content)
