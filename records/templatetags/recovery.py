from django import template

from checkpoints.models import Recovery
from tenants.models import Tenant

register = template.Library()


@register.simple_tag
def open_recovery(tenant: Tenant) -> Recovery | None:
    return tenant.recoveries.open().order_by("created_at").first()
