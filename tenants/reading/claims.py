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


@dataclass(frozen=True)
class Claims:
    """Only the issuer and the subject identify. The name and the address fill a new account."""

    issuer: str
    subject: str
    username: str
    email: str
    groups: list[str]


def read_claims(provider: Provider, id_token: dict[str, Any], userinfo: dict[str, Any]) -> Claims:
    subject = id_token["sub"]
    if id_token["iss"].rstrip("/") != provider.issuer:
        raise ValueError("the ID token is from another issuer")
    if not _is_text(subject) or userinfo.get("sub", subject) != subject:
        raise ValueError("the ID token and the user info do not name one subject")
    said = userinfo | id_token
    groups = said.get(provider.groups_claim)
    names = [said.get("preferred_username"), said.get("email"), subject]
    return Claims(
        issuer=provider.issuer,
        subject=subject,
        username=re.sub(r"[^\w.@+-]+", "-", next(filter(_is_text, names)).strip())[:140],
        email=said["email"] if _is_text(said.get("email")) else "",
        groups=list(filter(_is_text, groups if isinstance(groups, list) else [groups])),
    )


def _is_text(value: Any) -> TypeGuard[str]:
    return isinstance(value, str) and value.isprintable() and bool(value.strip())
