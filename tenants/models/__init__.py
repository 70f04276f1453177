from tenants.models.agent import Agent, AgentKey, AgentRole, Tool
from tenants.models.person import Membership, Person, TenantGrant
from tenants.models.tenant import Role, Tenant

__all__ = [
    "Agent",
    "AgentKey",
    "AgentRole",
    "Membership",
    "Person",
    "Role",
    "Tenant",
    "TenantGrant",
    "Tool",
]
