"""The identity provider, and what it says of a person."""

import re
from dataclasses import dataclass, field
from typing import Any, TypeGuard


@dataclass(frozen=True)
class Provider:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    name: str = "single sign-on"
    scopes: tuple[str, ...] = ("openid", "profile", "email")
    groups_claim: str = "groups"


class BadAnswer(Exception):
    """The provider's answer cannot be used. The message holds no secret, so it may be logged."""


@dataclass(frozen=True)
class Claims:
    """Only the issuer and the subject identify. The name and the address fill a new account."""

    issuer: str
    subject: str
    username: str
    email: str
    # None if the provider says that it left them out, which is not the same as having none.
    groups: list[str] | None
    # When the person last proved to the provider who they are, in seconds since 1970.
    auth_time: float | None = None


def read_claims(provider: Provider, id_token: dict[str, Any], userinfo: dict[str, Any]) -> Claims:
    subject, auth_time = id_token["sub"], id_token.get("auth_time")
    if id_token["iss"].rstrip("/") != provider.issuer:
        raise BadAnswer(f"the ID token is from {id_token['iss']}, not from {provider.issuer}")
    if not _is_text(subject) or userinfo.get("sub", subject) != subject:
        raise BadAnswer("the ID token and the user info do not name one subject")
    said = userinfo | {name: value for name, value in id_token.items() if value is not None}
    names = [said.get("preferred_username"), said.get("email"), subject]
    return Claims(
        issuer=provider.issuer,
        subject=subject,
        username=re.sub(r"[^\w.@+-]+", "-", next(filter(_is_text, names)).strip())[:140],
        email=said["email"] if _is_text(said.get("email")) else "",
        groups=_groups(said, provider.groups_claim),
        # Glewlwyd sends 0 for a time that it does not know.
        auth_time=auth_time if auth_time and isinstance(auth_time, int | float) else None,
    )


def _groups(said: dict[str, Any], claim: str) -> list[str] | None:
    groups = said.get(claim)
    if not groups:
        # `_claim_names` lists the claims that are kept elsewhere. `hasgroups` is Entra ID's own.
        is_elsewhere = claim in (said.get("_claim_names") or ())
        return None if is_elsewhere or (claim == "groups" and said.get("hasgroups")) else []
    groups = groups if isinstance(groups, list) else [groups]
    if not all(type(group) in (str, int) for group in groups):
        raise BadAnswer(f"the claim {claim} is not a list of names")
    return list(filter(_is_text, map(str, groups)))


def _is_text(value: Any) -> TypeGuard[str]:
    return isinstance(value, str) and value.isprintable() and bool(value.strip())
