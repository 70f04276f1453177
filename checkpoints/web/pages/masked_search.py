"""How text that was typed into a search travels from one page to the next.

It may name a person who is later erased, and erasure reaches neither a proxy's log nor a browser's
history. So it is posted, and addresses carry it encrypted under a key that ends with the session.
A card or account number in it is looked for, and is never shown back.
"""

import hmac
import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections import defaultdict, deque
from collections.abc import Sequence
from functools import cache
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import HttpRequest, QueryDict

from audit.keys.encryption import Damaged, decrypt, encrypt
from checkpoints.content.masking.masker import mask_text
from tenants.models import Tenant
from tenants.pages.forms import PageForm

_ASSOCIATED_DATA = "what was typed into a search"
_MOST_LINES = 20_000
# Text is padded to a multiple of this, so that an address does not tell the length of a name.
_PADDED_BYTES = 64
# Servers and proxies refuse a request line of more than about 4,000 bytes.
_MOST_ADDRESSED_BYTES = 2_304


class MaskedSearchForm(PageForm):
    """Its `masked_fields` are masked in `data`, and as they were typed in `cleaned_data`.

    The lines that masking changed travel in `encrypted_text`, so the form can be sent again.
    """

    masked_fields: Sequence[str]

    encrypted_text = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, request: HttpRequest, tenant: Tenant, data: QueryDict | None) -> None:
        self.request, self.tenant = request, tenant
        self.typed: dict[str, str] = {}
        self.has_expired = False
        super().__init__(None if data is None else self._shown(data.dict()))

    def clean(self) -> dict[str, Any]:
        for name in self.typed.keys() & self.cleaned_data.keys():
            self.cleaned_data[name] = self.fields[name].to_python(self.typed[name])
        if self.has_expired:
            why = "What you search for is kept only for you, and only until you sign out."
            self.add_error(None, f"This search has expired. {why} Type it again.")
        super().clean()
        return self.cleaned_data

    def _shown(self, data: dict[str, Any]) -> dict[str, Any]:
        masked = cache(mask_text)
        # Lines that are masked alike are put back in the order in which they were typed.
        earlier: dict[str, deque[str]] = defaultdict(deque)
        for line in self._decrypt(data.pop("encrypted_text", "")).get("lines", ()):
            earlier[masked(line)].append(line)
        hidden: list[str] = []
        for name in self.masked_fields:
            sent = data.get(name, "").replace("\r\n", "\n").split("\n", _MOST_LINES)
            meant = [earlier[line].popleft() if earlier.get(line) else line for line in sent]
            if found := [line for line in meant if masked(line) != line]:
                hidden += found
                self.typed[name], data[name] = "\n".join(meant), "\n".join(map(masked, meant))
        return data | ({"encrypted_text": self._encrypt({"lines": hidden})} if hidden else {})

    def _key(self) -> bytes:
        session = self.request.session.session_key
        assert session, "Only a person who is signed in can search."
        return hmac.digest(self.tenant.stream.key, f"search {session}".encode(), "sha256")

    def _encrypt(self, values: dict[str, Any]) -> str:
        plain = _encoded(values)
        plain += b" " * (-len(plain) % _PADDED_BYTES)
        blob = encrypt(self._key(), plain, associated_data=_ASSOCIATED_DATA)
        return urlsafe_b64encode(blob).decode()

    def _decrypt(self, packed: str) -> dict[str, Any]:
        if not packed:
            return {}
        try:
            blob = urlsafe_b64decode(packed)
            return dict(json.loads(decrypt(self._key(), blob, associated_data=_ASSOCIATED_DATA)))
        except (Damaged, ValueError):
            self.has_expired = True
            return {}


class AddressedSearchForm(MaskedSearchForm):
    """A search that is posted, and whose results have an address for paging, reloading and Back.

        if form.needs_redirect:
            return redirect(form.address())

    `query` is the query string of such an address, for a view that repeats the search.
    """

    def __init__(
        self, request: HttpRequest, tenant: Tenant, query: QueryDict | None = None
    ) -> None:
        is_posted = query is None and request.method == "POST"
        data = request.POST if is_posted else request.GET if query is None else query
        # A link from elsewhere may hold plain text, which the page's own links must not repeat.
        self._is_plain = is_posted or any(map(data.get, self.masked_fields))
        # What the server vouches for, since nobody else can put it into an address.
        self.vouched: dict[str, Any] = {}
        super().__init__(request, tenant, data)

    @property
    def needs_redirect(self) -> bool:
        return self._is_plain and self.is_valid()

    def address(self, **vouched: Any) -> str:
        """`vouched` is encrypted with the typed text, and comes back as `self.vouched`."""
        plain = self.fields.keys() - {*self.masked_fields, "encrypted_text"} | {"format"}
        query = {name: value for name, value in self.data.items() if name in plain and value}
        if typed := self._typed_fields():
            query["typed"] = self._encrypt({"fields": typed, "vouched": vouched})
        if "tenant" in self.request.GET:
            query["tenant"] = self.tenant.slug
        return f"{self.request.path}?{urlencode(query)}".removesuffix("?")

    def clean(self) -> dict[str, Any]:
        super().clean()
        typed = self._typed_fields()
        if len(_encoded(typed)) > _MOST_ADDRESSED_BYTES:
            longest = max(typed, key=lambda name: len(typed[name]))
            self.add_error(longest, "This is too long for one search. Shorten it.")
        return self.cleaned_data

    def _typed_fields(self) -> dict[str, str]:
        return {name: text for name in self.masked_fields if (text := self.cleaned_data.get(name))}

    def _shown(self, data: dict[str, Any]) -> dict[str, Any]:
        addressed = self._decrypt(data.pop("typed", ""))
        self.vouched = addressed.get("vouched", {})
        return super()._shown(data | addressed.get("fields", {}))


def _encoded(values: dict[str, Any]) -> bytes:
    return json.dumps(values, ensure_ascii=False).encode(errors="surrogatepass")
