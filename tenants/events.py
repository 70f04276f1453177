from django.db import models


class Event(models.TextChoices):
    """Each event with its sentence, which follows the actor's name and draws on the content."""

    TENANT_CREATED = "tenant.created", "created the tenant {slug}"
    SETTINGS_CHANGED = "tenant.settings_changed", "changed {setting} from {before} to {after}"
    PERSON_CREATED = "person.created", "created the account {username}"
    ROLES_GRANTED = "person.roles_granted", "gave {username} the roles {roles}"
    OPERATOR_NAMED = "person.made_operator", "made {username} an operator"
    SIGNED_IN = "person.signed_in", "signed in from {address}"
    SIGNED_OUT = "person.signed_out", "signed out"
    SIGN_IN_FAILED = "person.sign_in_failed", "failed to sign in as {username} from {address}"
    LOCKED_OUT = "person.locked_out", "was locked out of signing in as {username} from {address}"
    UNKNOWN_NAME_TRIED = "person.unknown_name", "tried to sign in by an unknown name from {address}"
    PASSWORD_CHANGED = "person.password_changed", "changed their password"
    PROFILE_CHANGED = "person.profile_changed", "changed their {setting} from {before} to {after}"
    AGENT_CREATED = "agent.created", "created the agent {agent} with the role {role}"
    AGENT_SUSPENDED = "agent.suspended", "suspended the agent {agent}"
    AGENT_REINSTATED = "agent.reinstated", "lifted the suspension of the agent {agent}"
    KEY_CREATED = "key.created", "made a key ending {ending} for the agent {agent}"
