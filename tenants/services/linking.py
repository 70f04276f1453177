"""Link and merge accounts, so that a person has only one. Callers check both sets of
credentials."""

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.utils.module_loading import import_string

from audit.actors import Actor, Identity
from audit.models import Stream
from audit.recording import installation_stream, record
from audit.refusals import Refusal
from audit.transactions import service
from tenants.events import Event
from tenants.models import Membership, Person, Role, Tenant
from tenants.queries.groups import BY_GROUP, groups_giving
from tenants.reading.claims import Claims
from tenants.services import single_sign_on
from tenants.services.admin_guards import lock_installation, lock_tenants
from tenants.services.flags import flag_in_each_tenant
from tenants.services.people import make_operator
from tenants.services.roles import set_roles

# Imported by dotted path, since `tenants` may not import `checkpoints`.
_MERGE_ACCOUNTS = "checkpoints.administration.services.account_merge.merge_accounts"


@service
def link(claims: Claims, *, actor: Person) -> Person:
    """Let the identity open the actor's account, which is merged with any that it opens now."""
    duplicate = single_sign_on.account_of(claims.issuer, claims.subject)
    mapping = Tenant.objects.filter(group_mappings__group__in=single_sign_on.mapped_groups(claims))
    lock_accounts(actor, *filter(None, [duplicate]), also=list(mapping))
    if duplicate:
        merge(duplicate, actor=actor)
    elif actor.issuer or single_sign_on.account_of(claims.issuer, claims.subject):
        raise _changed_meanwhile()
    else:
        if not settings.PASSWORDS:
            what = "tied an identity to their account by its password, though passwords are off"
            flag_in_each_tenant(actor, what, actor=actor)
        single_sign_on.bind(actor, claims.issuer, claims.subject, actor=actor)
    return single_sign_on.accept_sign_in(claims, actor=single_sign_on.PROVIDER)


@service
def merge(other: Person, *, actor: Person) -> Person:
    """The older of the two accounts stays, and is returned."""
    kept, closed = sorted([actor, other], key=lambda account: account.date_joined)
    import_string(_MERGE_ACCOUNTS)(kept, closed, actor=actor)
    return kept


def lock_accounts(*accounts: Person, also: list[Tenant] | None = None) -> list[Tenant]:
    """Read the accounts again. Returns every tenant that any of them has ever been in."""
    ids = [each for account in accounts for each in account.account_ids]
    theirs = Membership.objects.filter(person__in=ids).values_list("tenant", flat=True)
    tenants = lock_tenants(*theirs, *(tenant.id for tenant in also or ()))
    lock_installation()
    for account in accounts:
        account.refresh_from_db()
        if not account.is_active:
            raise _changed_meanwhile()
    return tenants


def _changed_meanwhile() -> Refusal:
    return Refusal("changed_meanwhile", "One of the accounts changed meanwhile. Sign in again.")


def merge_credentials(kept: Person, closed: Person, *, actor: Actor) -> None:
    """Move the credentials from `closed` to `kept`. The caller holds `lock_accounts`."""
    if kept == closed or (kept.issuer and closed.issuer):
        raise Refusal("one_account", "Name another account, which has a password.")
    issuer, subject, was_operator = closed.issuer, closed.subject, closed.is_operator
    # The account must not be easier to open than either of the two was.
    takes_app = bool(closed.totp_since and not kept.totp_since)
    apps = Authenticator.objects.filter(user=closed)
    if takes_app:
        apps.update(user=kept)
        kept.totp_since = closed.totp_since
    else:
        apps.delete()
    kept.email = kept.email or closed.email
    kept.provider_groups = kept.provider_groups or closed.provider_groups
    kept.save(update_fields=["totp_since", "email", "provider_groups"])

    closed.merged_accounts.update(merged_into=kept)
    closed.merged_into, closed.is_active, closed.is_operator = kept, False, False
    closed.issuer, closed.subject, closed.provider_groups, closed.totp_since = "", "", [], None
    closed.set_unusable_password()
    closed.save()
    kept.forget_accounts()

    content = {"username": kept.username, "merged": closed.username, "merged_id": closed.id}
    content["takes_app"] = takes_app
    theirs = Stream.objects.filter(membership__person__in=[kept, closed]).order_by("id")
    for stream in (installation_stream(), *theirs):
        record(stream, Event.ACCOUNTS_MERGED, actor=actor, subject=kept.id, content=content)
    if issuer:
        single_sign_on.bind(kept, issuer, subject, actor=actor)
    if was_operator and not kept.is_operator:
        make_operator(kept, actor=actor)


def merge_roles(kept: Person, closed: Person, tenant: Tenant) -> None:
    """Give `kept` the roles of both accounts, except roles that one account granted to the other.

    A self-granted admin role is kept, since the granting account was an admin already.
    """
    by_hand, by_group, own = _roles_by_source(kept, closed, tenant)
    if by_hand | by_group | (own & {Role.ADMIN}) == {Role.REVEAL}:
        by_hand = by_group = set()
    merging, held = (
        Identity("system", None, f"the merge with {closed.username}"),
        kept.granted_in(tenant),
    )
    # Each step names who gave a role, and nothing is taken before all else is given.
    set_roles(kept, tenant, held | by_hand, actor=merging)
    set_roles(kept, tenant, held | by_hand | by_group, actor=single_sign_on.PROVIDER)
    set_roles(kept, tenant, by_hand | by_group, actor=merging)
    set_roles(kept, tenant, by_hand | by_group | (own & {Role.ADMIN}), actor=merging)


def _roles_by_source(
    kept: Person, closed: Person, tenant: Tenant
) -> tuple[set[Role], set[Role], set[Role]]:
    names = set(Person.objects.filter(id__in=kept.account_ids).values_list("username", flat=True))
    mapped = tenant.group_mappings.filter(issuer=kept.issuer, group__in=kept.provider_groups)
    self_mapped = set(mapped.values_list("role", flat=True)) - groups_giving(kept, tenant).keys()
    by_hand, by_group, own = set[Role](), set[Role](), set[Role]()
    grants = tenant.grants.filter(user__in=[kept, closed])
    for role, giver in grants.values_list("permission__codename", "granted_by"):
        if giver in names or (giver == BY_GROUP and role in self_mapped):
            own.add(Role(role))
        else:
            (by_group if giver == BY_GROUP else by_hand).add(Role(role))
    return by_hand, by_group, own
