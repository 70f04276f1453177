import re

from audit.actors import Actor
from audit.recording import installation_stream, open_log, open_stream, record
from audit.refusals import Invalid
from audit.transactions import service
from tenants import text
from tenants.events import Event
from tenants.models import Tenant

_SLUG = re.compile(r"[a-z0-9][a-z0-9_-]{0,49}")


@service
def create_tenant(slug: str, *, actor: Actor, name: str = "", four_eyes: bool = True) -> Tenant:
    slug = slug.strip().lower()
    if not _SLUG.fullmatch(slug):
        raise Invalid.field("slug", "Use up to 50 letters, digits and hyphens, as in retail-bank.")
    if Tenant.objects.filter(slug=slug).exists():
        raise Invalid.field("slug", f"The tenant {slug} exists already.")
    name = text.reference("name", name.strip() or slug)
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
    """Callers see to the second person that turning it off takes."""
    content = {"setting": "four eyes", "before": tenant.four_eyes, "after": on}
    tenant.four_eyes = on
    tenant.save(update_fields=["four_eyes"])
    record(tenant.stream, Event.SETTINGS_CHANGED, actor=actor, content=content)
