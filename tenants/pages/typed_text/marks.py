"""The signed hidden field that says whom a form was shown to, where, and with which fields.

By the time a form is sent, its session may be gone and its page may refuse to open. The mark
still tells whose text it is, and which of the posted values a person could type or choose.
"""

import hashlib
import json
from dataclasses import astuple, dataclass
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from django.core import signing
from django.http import QueryDict

NAME = "form_mark"
_SALT = "form mark"


class Field(NamedTuple):
    # The HTML id, since several forms on a page may have a field of one name.
    id: str
    name: str
    # Empty for a choice, which can be filled in again but is not worth showing by itself.
    label: str
    # The fingerprint of what the field held before the person changed it.
    before: str


class Typed(NamedTuple):
    field: Field
    values: list[str]


@dataclass(frozen=True)
class Mark:
    person_id: str
    tenant: str
    address: str
    fields: list[Field]

    @classmethod
    def read(cls, posted: QueryDict) -> Self | None:
        try:
            *place, fields = signing.Signer(salt=_SALT).unsign_object(posted.get(NAME, ""))
        except signing.BadSignature:
            return None
        person_id, tenant, address = place
        return cls(person_id, tenant, address, [Field(*each) for each in fields])

    def signed(self) -> str:
        return signing.Signer(salt=_SALT).sign_object(astuple(self), compress=True)

    @property
    def path(self) -> str:
        return urlsplit(self.address).path

    def changed_in(self, posted: QueryDict) -> list[Typed]:
        sent = (Typed(field, posted.getlist(field.name)) for field in self.fields)
        return [each for each in sent if fingerprint(each.values) != each.field.before]


def fingerprint(value: object) -> str:
    """The same for a field's value and for what a browser sends when it is left alone."""
    values = value if isinstance(value, list | tuple | set | frozenset) else [value]
    texts = (
        "on" if each is True else str(each).replace("\r\n", "\n").strip()
        for each in values
        if each is not None and each is not False
    )
    return hashlib.sha256(json.dumps(sorted(filter(None, texts))).encode()).hexdigest()[:10]
