# ruff: noqa: F401 - these imports are what the package offers
from tenants.models.agent import Agent, AgentKey, AgentRole, Network, Tool
from tenants.models.flag import Flag
from tenants.models.group_mapping import GroupMapping
from tenants.models.invitation import Invitation
from tenants.models.mail import MailDue
from tenants.models.person import Membership, Person, TenantGrant
from tenants.models.sent_form import SentForm
from tenants.models.team import Team
from tenants.models.tenant import Role, Tenant
from tenants.models.webhook import Delivery, Topic, Webhook
