from django.db import models


class Event(models.TextChoices):
    """Each event with its sentence, which follows the actor's name and draws on the content."""

    TENANT_CREATED = "tenant.created", "created the tenant {slug}"
    SETTINGS_CHANGED = "tenant.settings_changed", "changed {setting} from {before} to {after}"
    TENANT_SUSPENDED = "tenant.suspended", "suspended the tenant {slug}"
    TENANT_REINSTATED = "tenant.reinstated", "lifted the suspension of the tenant {slug}"
    ADMIN_INVITED = "tenant.admin_invited", "invited {invitee} to be an admin of {slug}"
    INVITED = "invitation.made", "invited {invitee} with the roles {roles}"
    INVITATION_WITHDRAWN = "invitation.withdrawn", "withdrew the invitation of {invitee}"
    INVITATION_ACCEPTED = "invitation.accepted", "accepted {inviter}’s invitation of {invitee}"
    PERSON_CREATED = "person.created", "created the account {username}"
    ROLES_GRANTED = "person.roles_granted", "gave {username} the roles {roles}"
    ROLES_CHANGED = "person.roles_changed", "changed {username}’s roles from {before} to {roles}"
    PERSON_REMOVED = "person.removed", "removed {username}, who held the roles {before}"
    OPERATOR_NAMED = "person.made_operator", "made {username} an operator"
    SIGNED_IN = "person.signed_in", "signed in from {address}"
    SIGNED_OUT = "person.signed_out", "signed out"
    SIGN_IN_FAILED = "person.sign_in_failed", "failed to sign in as {username} from {address}"
    LOCKED_OUT = "person.locked_out", "was locked out of signing in as {username} from {address}"
    UNKNOWN_NAME_TRIED = "person.unknown_name", "tried to sign in by an unknown name from {address}"
    PASSWORD_CHANGED = "person.password_changed", "changed their password"
    PASSWORD_RESET = "person.password_reset", "set a new password for {username}"
    TIMED_OUT = "person.timed_out", "was signed out after {minutes} idle minutes"
    LOCKOUT_LIFTED = "person.lockout_lifted", "lifted the lockout of {username}"
    IDENTITY_BOUND = "person.identity_bound", "tied {username} to an identity at {issuer}"
    IDENTITY_UNBOUND = "person.identity_unbound", "untied {username} from an identity at {issuer}"
    DECLARED_NEW = "person.declared_new", "said that they have no other account"
    ACCOUNTS_MERGED = "person.accounts_merged", "merged the account {merged} into {username}"
    SESSIONS_ENDED = "person.sessions_ended", "signed {username} out everywhere"
    VOUCHED_FOR = "person.vouched_for", "vouched for {username}, with the mapped groups {groups}"
    SINGLE_SIGN_ON_FAILED = "person.sso_failed", "failed at single sign-on from {address}"
    GROUP_MAPPED = "access.group_mapped", "gave the group {group} the role {role}"
    GROUP_UNMAPPED = "access.group_unmapped", "took the role {role} from the group {group}"
    TEAM_CREATED = "team.created", "created the team {team}"
    TEAM_RENAMED = "team.renamed", "renamed the team {was_called} to {team}"
    TEAM_DELETED = "team.deleted", "deleted the team {team}"
    TEAM_JOINED = "team.joined", "added {username} to the team {team}"
    TEAM_LEFT = "team.left", "took {username} out of the team {team}"
    TEAM_MAPPED = "team.group_mapped", "let the group {group} fill the team {team}"
    TEAM_UNMAPPED = "team.group_unmapped", "stopped the group {group} from filling the team {team}"
    TOTP_SET_UP = "person.totp_set_up", "set up an authenticator app"
    TOTP_REMOVED = "person.totp_removed", "removed {username}’s authenticator app"
    TOTP_REQUIRED = "tenant.totp_required", "turned the need for an authenticator app {after}"
    CODE_FAILED = "person.code_failed", "gave a wrong code for {username} from {address}"
    RECOVERY_CODE_USED = "person.recovery_code_used", "used a recovery code, and has {left} left"
    RECOVERY_CODES_RENEWED = "person.recovery_codes_renewed", "made new recovery codes"
    PROFILE_CHANGED = "person.profile_changed", "changed their {setting} from {before} to {after}"
    AGENT_CREATED = "agent.created", "created the agent {agent} with the role {role}"
    AGENT_SUSPENDED = "agent.suspended", "suspended the agent {agent}"
    AGENT_REINSTATED = "agent.reinstated", "lifted the suspension of the agent {agent}"
    KEY_CREATED = "key.created", "made a key ending {ending} for the agent {agent}"
    KEY_PINNED = "key.pinned", "pinned {agent}’s key ending {ending} to one user"
    KEY_ROTATED = (
        "key.rotated",
        "replaced {agent}’s key ending {ending} by one ending {successor}, "
        "and changed its expiry from {before} to {after}",
    )
    KEY_REVOKED = "key.revoked", "revoked {agent}’s key ending {ending}"
    AGENT_TOOLS_CHANGED = (
        "agent.tools_changed",
        "changed {agent}’s role from {role_before} ({before}) to {role} ({tools})",
    )
    AGENT_RESTRICTED = (
        "agent.restricted",
        "changed who sees {agent}’s new runs from {before} to {after}",
    )
    ROLE_CREATED = "agent.role_created", "created the agent role {role} with the tools {after}"
    ROLE_CHANGED = (
        "agent.role_changed",
        "changed the agent role {was_called} ({before}) to {role} ({after})",
    )
    ROLE_DELETED = "agent.role_deleted", "deleted the agent role {role} ({before})"
    NETWORK_CREATED = "network.created", "created the network {name} with the agents {after}"
    NETWORK_CHANGED = (
        "network.changed",
        "changed the network {was_called} ({before}) to {name} ({after})",
    )
    NETWORK_DELETED = "network.deleted", "deleted the network {name} ({before})"
    ACCESS_READ = "access.read", "read {what}"
    FLAG_RAISED = "access.flagged", "was flagged to the auditors: {what}"
    FLAG_SEEN = "access.flag_seen", "marked as seen that {who} {what}"
    ACCESS_SIGNED_OFF = "access.signed_off", "signed off an access review of {count} holders"

    WEBHOOK_ADDED = "webhook.added", "added a webhook to {address} for {events}"
    WEBHOOK_CHANGED = "webhook.changed", "changed a webhook’s {setting} from {before} to {after}"
    WEBHOOK_TOKEN_ENCRYPTED = "webhook.token_encrypted", "encrypted the token in {address}"
    WEBHOOK_PAUSED = "webhook.paused", "paused the webhook to {address}"
    WEBHOOK_RESUMED = "webhook.resumed", "resumed the webhook to {address}"
    WEBHOOK_SECRET_ROTATED = (
        "webhook.secret_rotated",
        "replaced secret {before} of the webhook to {address} with secret {after}",
    )
    WEBHOOK_REMOVED = "webhook.removed", "removed the webhook to {address}, with {unsent} unsent"
    WEBHOOK_TESTED = "webhook.tested", "sent a test to the webhook to {address}"
    WEBHOOK_RESENT = "webhook.resent", "sent {what} again to the webhook to {address}"
    WEBHOOK_READ = "webhook.read", "looked at {what}"
