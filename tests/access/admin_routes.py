"""Who may open the admin's and the operator's pages, and what those pages need to exist."""

from audit.actors import COMMAND_LINE
from tenants.models import Role
from tenants.queries.holdings import holdings
from tenants.services import access_review, agent_setup, invitations, networks, teams
from tenants.services.people import create_person
from tests.access.doors import ADMIN, EVERYONE, NO_ONE, OPERATOR, OUTSIDER, STAFF, Door
from tests.cast import PASSWORD

ADMINS = ADMIN | OUTSIDER
AUDITOR = frozenset({"auditor"})


def page(who, **form):
    return {"GET": Door(who), **({"POST": Door(who, form)} if form else {})}


ADMIN_PAGES = {
    "accounts/link/": {
        "GET": Door(EVERYONE),
        "POST": Door(
            EVERYONE, {"username": "double-1", "password": PASSWORD, "own_password": PASSWORD}
        ),
    },
    # It opens only in the browser that sent a form.
    "accounts/shown/{sent_id}/": {"GET": Door(NO_ONE, at={"sent_id": "run_id"})},
    # The walk's installation has no identity provider.
    "accounts/sso/logout/": {"POST": Door(NO_ONE)},
    "admin/": page(ADMINS | AUDITOR | OPERATOR),
    "admin/people/": page(ADMINS),
    "admin/people/{person_id}/": page(ADMIN, roles="auditor"),
    "admin/people/{person_id}/remove/": {"GET": Door(ADMIN), "POST": Door(ADMIN)},
    "admin/teams/": page(ADMINS),
    "admin/teams/new/": page(ADMINS, name="Seniors"),
    "admin/teams/{team_id}/": page(ADMIN, do="delete"),
    "admin/invitations/new/": page(ADMINS, invitee="reviewer-9", roles="reviewer"),
    "admin/invitations/{invitation_id}/withdraw/": {"POST": Door(ADMIN)},
    "invitations/{token}/": {
        "GET": Door(EVERYONE),
        "POST": Door(
            EVERYONE - STAFF, {"username": "new-1", "password": PASSWORD, "time_zone": "UTC"}
        ),
    },
    "admin/agents/": page(ADMINS),
    "admin/agents/new/": page(ADMINS, agent="new-agent"),
    "admin/agents/{agent_id}/": page(ADMIN, do="key"),
    "admin/keys/{key_id}/": page(ADMIN, do="rotate", overlap=1),
    "admin/agent-roles/": page(ADMINS),
    "admin/agent-roles/new/": page(ADMINS, name="Savers"),
    "admin/agent-roles/{role_id}/": page(ADMIN, name="Savers"),
    "admin/networks/": page(ADMINS),
    "admin/networks/new/": page(ADMINS, name="Loans"),
    "admin/networks/{network_id}/": page(ADMIN, do="delete"),
    "admin/settings/": page(ADMINS, do="rename", name="Cards"),
    "admin/access/": {"GET": Door(ADMINS | AUDITOR), "POST": Door(ADMINS, {"digest": "older"})},
    "admin/access/{seq}/": {"GET": Door(ADMIN | AUDITOR, at={"seq": "sign_off_seq"})},
    "admin/flags/": page(ADMINS | AUDITOR),
    "admin/flags/{flag_id}/seen/": {"POST": Door(AUDITOR)},
    "operator/": page(OPERATOR, name="Cards"),
    "operator/tenants/{slug}/": page(OPERATOR, do="suspend", reason="Unpaid"),
    "operator/tenants/{slug}/invitations/{invitation_id}/withdraw/": {"POST": Door(OPERATOR)},
}


def administered(tenant, admin, callers):
    create_person("double-1", PASSWORD, actor=COMMAND_LINE)
    _, link = invitations.invite(tenant, "reviewer-3", [Role.REVIEWER], actor=admin)
    invitation, _ = invitations.invite_admin(tenant, "admin-3", actor=callers["operator"].row)
    role = agent_setup.save_role(tenant, None, actor=admin, name="Idle", tools=[])
    network = networks.save_network(tenant, None, actor=admin, name="Cards", agents=[])
    team = teams.create_team(tenant, "Cards", actor=admin)
    digest = access_review.digest_of(holdings(tenant))
    access_review.sign_off(tenant, actor=admin, digest=digest, note="")
    return {
        "token": link.split("/")[-2],
        "invitation_id": invitation.id,
        "key_id": callers["agent"].row.keys.get(for_replay=False).id,
        "role_id": role.id,
        "team_id": team.id,
        "network_id": network.id,
        "sign_off_seq": access_review.sign_offs(tenant).get().seq,
        "flag_id": invitation.flags.get().id,
    }
