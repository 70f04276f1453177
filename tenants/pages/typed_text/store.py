"""Keep unsent text for an hour, in the cache, under a key that only the browser holds.

Neither the server alone nor the browser alone can read it, and no backup has it. Each person has
one entry of bounded size, so posting without a session cannot fill anything.
"""

import base64
import json
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from django.conf import settings
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import salted_hmac
from redis import RedisError

from audit.keys.encryption import Damaged, decrypt, encrypt
from tenants.pages.typed_text.marks import Field, Mark, Typed
from tenants.tokens import new_token

COOKIE = "unsent_key"
KEPT_SECONDS = 3600
MOST_PAGES = 10
MOST_BYTES = 2 * 1024 * 1024

# Pages must open while the cache is down or full.
_CACHE_TROUBLE = (RedisError, OSError)


class _Page(NamedTuple):
    tenant: str
    path: str
    until: float
    typed: list[Typed]


class Store:
    """One person's unsent text in one browser."""

    def __init__(self, request: HttpRequest, person_id: str) -> None:
        self._name = _cache_key(person_id)
        self._has_key = COOKIE in request.COOKIES
        self._secret = request.COOKIES.get(COOKIE) or new_token()
        self._key = salted_hmac(self._name, self._secret, algorithm="sha256").digest()

    def by_tenant(self, path: str) -> dict[str, list[Typed]]:
        """An empty list stands for a form that was not carried out, and had nothing typed."""
        if self._has_key:
            with suppress(*_CACHE_TROUBLE):
                pages = (page for _, page in self._stored() if page and page.path == path)
                return {page.tenant: page.typed for page in pages}
        return {}

    def keep(self, mark: Mark, typed: list[Typed], response: HttpResponse) -> bool:
        """Replace what is kept of this form. Returns whether that could be done."""
        others = self._of_other_forms(mark)
        page = _Page(mark.tenant, mark.path, time.time() + KEPT_SECONDS, others + typed)
        if not self._replace(mark.tenant, mark.path, page):
            return False
        response.set_cookie(
            COOKIE,
            self._secret,
            max_age=KEPT_SECONDS,
            secure=settings.SESSION_COOKIE_SECURE,
            httponly=True,
            samesite="Lax",
        )
        return True

    def forget_form(self, mark: Mark) -> None:
        if mark.tenant in self.by_tenant(mark.path):
            others = self._of_other_forms(mark)
            page = _Page(mark.tenant, mark.path, time.time() + KEPT_SECONDS, others)
            self._replace(mark.tenant, mark.path, page if others else None)

    def forget_page(self, tenant: str, path: str) -> None:
        if tenant in self.by_tenant(path):
            self._replace(tenant, path, None)

    def _of_other_forms(self, mark: Mark) -> list[Typed]:
        ids = {field.id for field in mark.fields}
        kept = self.by_tenant(mark.path).get(mark.tenant, [])
        return [each for each in kept if each.field.id not in ids]

    def _replace(self, tenant: str, path: str, new: _Page | None) -> bool:
        blobs = [self._encrypted(new)] if new else []
        if sum(map(len, blobs)) > MOST_BYTES:
            return False
        try:
            for blob, page in self._stored():
                if not page or (page.tenant, page.path) != (tenant, path):
                    blobs.append(blob)
            while len(blobs) > MOST_PAGES or sum(map(len, blobs)) > MOST_BYTES:
                blobs.pop()
            cache.set(self._name, blobs, KEPT_SECONDS)
        except _CACHE_TROUBLE:
            return False
        return True

    def _stored(self) -> Iterator[tuple[str, _Page | None]]:
        """The newest first. A page is None if another of the person's browsers has its key."""
        for blob in cache.get(self._name, []):
            try:
                plain = decrypt(self._key, base64.b64decode(blob), associated_data=self._name)
            except Damaged:
                yield blob, None
                continue
            tenant, path, until, rows = json.loads(plain)
            if until > time.time():
                typed = [Typed(Field(*field), values) for field, values in rows]
                yield blob, _Page(tenant, path, until, typed)

    def _encrypted(self, page: _Page) -> str:
        plain = json.dumps(page, ensure_ascii=False).encode()
        return base64.b64encode(encrypt(self._key, plain, associated_data=self._name)).decode()


def forget_all(person_id: str) -> None:
    with suppress(*_CACHE_TROUBLE):
        cache.delete(_cache_key(person_id))


def _cache_key(person_id: str) -> str:
    return f"unsent:{person_id}"
