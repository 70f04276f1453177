import re
from itertools import count

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import slugify

from audit.actors import Actor
from audit.columns import save_columns
from audit.recording import installation_stream, open_log, open_stream, record
from audit.refusals import Invalid
from audit.transactions import service
from tenants import text
from tenants.access import require_operator
from tenants.events import Event
from tenants.models import Person, Tenant
from tenants.reading.similar_names import twin_of
from tenants.services.admin_guards import administer, lock_installation, lock_tenant

_SLUG = re.compile(r"[a-z0-9][a-z0-9_-]{0,49}")


@service
def create_tenant(slug: str, *, actor: Actor, name: str = "", four_eyes: bool = True) -> Tenant:
    slug = slug.strip().lower()
    if not _SLUG.fullmatch(slug):
        message = "Use up to 50 letters, digits, hyphens and underscores, as in retail-bank."
        raise Invalid.field("slug", message)
    # With two concurrent requests for a slug, the second waits for this lock and finds it taken.
    lock_installation()
    if Tenant.objects.filter(slug=slug).exists():
        raise Invalid.field("slug", f"The tenant {slug} exists already.")
    name = _free_name(name.strip() or slug, Tenant.objects.all())
    log = open_log()
    tenant = Tenant.objects.create(
        slug=slug, name=name, four_eyes=four_eyes, log=log, stream=open_stream(log.id, "tenant")
    )
    content = {"slug": slug, "name": name, "four_eyes": four_eyes}
    for stream in (installation_stream(), tenant.stream):
        record(stream, Event.TENANT_CREATED, actor=actor, subject=tenant.id, content=content)
    return tenant


@service
def set_four_eyes(tenant: Tenant, on: bool, *, actor: Actor) -> None:
    """The caller must get a second person's approval before turning four eyes off."""
    content = {"setting": "four eyes", "before": tenant.four_eyes, "after": on}
    content["row"] = save_columns(tenant, four_eyes=on)
    record(tenant.stream, Event.SETTINGS_CHANGED, actor=actor, content=content)


@service
def rename_tenant(tenant: Tenant, name: str, *, actor: Person) -> None:
    tenant = administer(tenant, actor)
    if name.strip() != (before := tenant.name):
        lock_installation()
        name = _free_name(name, Tenant.objects.exclude(id=tenant.id))
        row = save_columns(tenant, name=name)
        content = {"setting": "the name", "before": before, "after": tenant.name, "row": row}
        record(tenant.stream, Event.SETTINGS_CHANGED, actor=actor, content=content)


@service
def add_tenant(slug: str, name: str, *, actor: Person) -> Tenant:
    """Without a slug, one is made from the name."""
    require_operator(actor)
    lock_installation()
    return create_tenant(slug.strip() or _free_slug(name), actor=actor, name=name)


@service
def set_tenant_suspended(tenant: Tenant, suspended: bool, *, actor: Person, reason: str) -> None:
    """Every request reads its tenant afresh, so a suspension holds at once on every node."""
    require_operator(actor)
    reason = text.prose("reason", reason, required=True)
    tenant = lock_tenant(tenant)
    if suspended == bool(tenant.suspended_at):
        return
    row = save_columns(tenant, suspended_at=timezone.now() if suspended else None)
    content = {"slug": tenant.slug, "reason": reason, "row": row}
    event = Event.TENANT_SUSPENDED if suspended else Event.TENANT_REINSTATED
    for stream in (installation_stream(), tenant.stream):
        record(stream, event, actor=actor, subject=tenant.id, content=content)


def _free_name(name: str, others: QuerySet[Tenant]) -> str:
    """The refusal does not quote the other name, since an admin sees only their own tenant."""
    if twin_of(name := text.name("name", name), others.values_list("name", flat=True)):
        raise Invalid.field("name", "Another tenant has this name. Choose one that differs.")
    return name


def _free_slug(name: str) -> str:
    """A name such as 東京支店 has no Latin letters to make one from."""
    stem = slugify(name).strip("-_") or "tenant"
    endings = (f"-{number}" if number > 1 else "" for number in count(1))
    slugs = (stem[: 50 - len(ending)].rstrip("-_") + ending for ending in endings)
    return next(slug for slug in slugs if not Tenant.objects.filter(slug=slug).exists())
