"""Who is calling, and by which scheme. Forwarded headers count only from `WAYPOST_PROXIES`."""

from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from waypost.http.health import Handler

Ip = IPv4Address | IPv6Address


def forwarded(get_response: Handler) -> Handler:
    def answer(request: HttpRequest) -> HttpResponse:
        meta, came_in_the_clear = request.META, False
        if (peer := _read(meta.get("REMOTE_ADDR", ""))) and _is_proxy(peer):
            meta["REMOTE_ADDR"] = str(_client(peer, meta.get("HTTP_X_FORWARDED_FOR", "")))
            came_in_the_clear = meta.get("HTTP_X_FORWARDED_PROTO", "").lower() == "http"
        # Waypost does not end TLS itself, so an https address means that something before it did.
        if settings.SECURE_SSL_REDIRECT and not came_in_the_clear:
            meta["wsgi.url_scheme"] = "https"
        return get_response(request)

    return answer


def _client(address: Ip, forwarded_for: str) -> Ip:
    """Read the header from the right, up to the first untrusted address. The rest can be forged."""
    for hop in reversed(forwarded_for.split(",")):
        if not _is_proxy(address) or not (earlier := _read(hop.strip())):
            break
        address = earlier
    return address


def _is_proxy(address: Ip) -> bool:
    return any(address in network for network in settings.PROXIES)


def _read(text: str) -> Ip | None:
    """Some proxies add the port. An IPv6 zone is free text, so it is dropped."""
    with suppress(ValueError):
        has_port = text.startswith("[") or text.count(":") == 1
        host = urlsplit(f"//{text}").hostname or "" if has_port else text
        address = ip_address(host.partition("%")[0])
        return getattr(address, "ipv4_mapped", None) or address
    return None
