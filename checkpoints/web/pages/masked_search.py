"""A card or account number that was typed into a search is looked for, and never shown back.

The box gets the masked text. The lines that masking changed travel beside it, encrypted, so that
paging, downloading and searching again still find the same runs.
"""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections import defaultdict, deque
from collections.abc import Sequence
from functools import cache
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import QueryDict

from audit.keys.encryption import Damaged, decrypt, encrypt
from audit.refusals import Invalid
from checkpoints.content.masking.masker import mask_text
from tenants.models import Tenant
from tenants.pages.forms import PageForm

_ASSOCIATED_DATA = "what was typed into a search"
_MOST_LINES = 20_000


class MaskedSearchForm(PageForm):
    """Its `masked_fields` are masked in `data`, and as they were typed in `cleaned_data`."""

    masked_fields: Sequence[str]

    encrypted_text = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None, tenant: Tenant) -> None:
        self.tenant = tenant
        self.typed: dict[str, str] = {}
        self.came_unmasked = False
        super().__init__(None if data is None else self._mask_fields(data.dict()))

    def query(self) -> str:
        return urlencode({name: text for name, text in self.data.items() if text})

    def clean(self) -> dict[str, Any]:
        for name in self.typed.keys() & self.cleaned_data.keys():
            self.cleaned_data[name] = self.fields[name].to_python(self.typed[name])
        super().clean()
        return self.cleaned_data

    def _mask_fields(self, data: dict[str, Any]) -> dict[str, Any]:
        masked = cache(mask_text)
        # Lines that are masked alike are put back in the order in which they were typed.
        earlier: dict[str, deque[str]] = defaultdict(deque)
        for line in self._unpack(data.pop("encrypted_text", "")):
            earlier[masked(line)].append(line)
        hidden: list[str] = []
        for name in self.masked_fields:
            sent = data.get(name, "").replace("\r\n", "\n").split("\n", _MOST_LINES)
            meant = [earlier[line].popleft() if earlier.get(line) else line for line in sent]
            if found := [line for line in meant if masked(line) != line]:
                hidden += found
                shown = [*map(masked, meant)]
                self.came_unmasked |= shown != sent
                self.typed[name], data[name] = "\n".join(meant), "\n".join(shown)
        return data | ({"encrypted_text": self._pack(hidden)} if hidden else {})

    def _pack(self, lines: list[str]) -> str:
        blob = encrypt(
            self.tenant.stream.key, "\n".join(lines).encode(), associated_data=_ASSOCIATED_DATA
        )
        return urlsafe_b64encode(blob).decode()

    def _unpack(self, packed: str) -> list[str]:
        if not packed:
            return []
        try:
            plain = decrypt(
                self.tenant.stream.key, urlsafe_b64decode(packed), associated_data=_ASSOCIATED_DATA
            )
        except (Damaged, ValueError):
            raise Invalid.field(
                "encrypted_text", "This search is incomplete. Type it again."
            ) from None
        return plain.decode().split("\n")
