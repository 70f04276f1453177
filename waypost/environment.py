"""Read the variables that an operator can get wrong, and say which one it was."""

import os
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from tenants.reading.addresses import Origin, read_origins
from tenants.reading.claims import Provider

# The options of a Redis address that both Kombu and redis-py understand.
_TLS_FILES = ("ssl_ca_certs", "ssl_ca_path", "ssl_certfile", "ssl_keyfile")
_TLS_CHOICES = {
    "ssl_cert_reqs": {"required": "required", "optional": "required", "none": "none"},
    "ssl_check_hostname": {"true": "true", "1": "true", "false": "false", "0": "false"},
}
_TLS_OPTIONS = (*_TLS_FILES, *_TLS_CHOICES, "ssl_ca_data", "ssl_ciphers", "ssl_password")


def text(name: str, default: str = "") -> str:
    """An empty variable counts as unset, as a blank line in a deployment template leaves it."""
    return os.environ.get(name, "").strip() or default


def number(name: str, default: int) -> int:
    with suppress(ValueError):
        if (value := int(text(name, str(default)))) > 0:
            return value
    raise ImproperlyConfigured(f"{name} must be a whole number above 0, such as {default}.")


def choice(name: str, choices: tuple[str, ...], default: str) -> str:
    if (value := text(name, default).lower()) not in choices:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}.")
    return value


def token(name: str) -> str:
    if 0 < len(value := text(name)) < 16:
        raise ImproperlyConfigured(
            f"{name} must have at least 16 characters. `openssl rand -hex 24` makes one."
        )
    return value


def networks(name: str) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(word) for word in text(name).replace(",", " ").split()]
    except ValueError:
        raise ImproperlyConfigured(
            f"{name} must list IP addresses or networks, such as 127.0.0.1, 10.0.4.0/24"
        ) from None


def folder(name: str, default: str) -> Path:
    path = Path(text(name, default)).expanduser().resolve()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"{name}: {path} cannot be made: {error.strerror}.") from None
    return path


def url(name: str, schemes: tuple[str, ...], example: str) -> str:
    """Empty if unset. The message leaves the value out, since it may hold a password."""
    value = text(name)
    with suppress(ValueError):
        parts = urlsplit(value)
        # `parts.port` raises ValueError for an invalid port.
        if not value or (parts.scheme in schemes and "://" in value and parts.port != 0):
            return value
    raise ImproperlyConfigured(f"{name} must be an address such as {example}")


def redis_url(name: str) -> str:
    """Normalise the URL so that Kombu and redis-py agree. By default Kombu does not verify TLS."""
    value = url(name, ("redis", "rediss"), "redis://redis.example.com:6379/0")
    address, _, query = value.partition("?")
    options = dict(parse_qsl(query))
    if not options.keys() <= set(_TLS_OPTIONS):
        raise ImproperlyConfigured(f"{name} takes only these options: {', '.join(_TLS_OPTIONS)}.")
    if urlsplit(value).scheme != "rediss":
        if options:
            raise ImproperlyConfigured(f"{name} must begin with rediss:// to take options for TLS.")
        return address
    for option in _TLS_FILES:
        if option in options and not os.path.exists(options[option]):
            raise ImproperlyConfigured(f"{name}: {option} names no file that Waypost can find.")
    options = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true", **options}
    for option, spellings in _TLS_CHOICES.items():
        if (given := options[option].lower().removeprefix("cert_")) not in spellings:
            raise ImproperlyConfigured(f"{name}: {option} must be one of {', '.join(spellings)}.")
        options[option] = spellings[given]
    return f"{address}?{urlencode(options)}"


def origin(name: str, default: str) -> str:
    example = "https://waypost.example.com"
    parts = urlsplit(url(name, ("http", "https"), example) or default)
    if not parts.hostname or parts.path.strip("/") or parts.query or parts.username:
        raise ImproperlyConfigured(f"{name} must be an address with no path, such as {example}")
    return f"{parts.scheme}://{parts.netloc.lower()}"


def hosts(name: str) -> frozenset[Origin]:
    try:
        return read_origins(text(name))
    except ValueError:
        raise ImproperlyConfigured(
            f"{name} must list hosts, with no wildcard, path or password, "
            "such as hooks.example.com, http://10.0.4.7:9000"
        ) from None


def switch(name: str, default: bool) -> bool:
    value = text(name, "on" if default else "off").lower()
    if value not in ("on", "true", "1", "off", "false", "0"):
        raise ImproperlyConfigured(f"{name} must be on or off.")
    return value in ("on", "true", "1")


def provider(prefix: str) -> Provider | None:
    example = "https://login.example.com/realms/bank"
    issuer = url(f"{prefix}_ISSUER", ("http", "https"), example)
    client = [text(f"{prefix}_CLIENT_ID"), text(f"{prefix}_CLIENT_SECRET")]
    if not any([issuer, *client]):
        return None
    if not all([issuer, *client]):
        raise ImproperlyConfigured(
            f"Set all of {prefix}_ISSUER, {prefix}_CLIENT_ID and {prefix}_CLIENT_SECRET, or none."
        )
    # Only TLS shows that an ID token comes from the provider.
    parts = urlsplit(issuer)
    if parts.scheme != "https" and parts.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise ImproperlyConfigured(f"{prefix}_ISSUER must use https, as in {example}")
    scopes = text(f"{prefix}_SCOPES", "profile email").replace(",", " ").split()
    return Provider(
        issuer=issuer.removesuffix("/.well-known/openid-configuration").rstrip("/"),
        client_id=client[0],
        client_secret=client[1],
        name=text(f"{prefix}_NAME", Provider.name),
        scopes=("openid", *scopes),
        groups_claim=text(f"{prefix}_GROUPS_CLAIM", Provider.groups_claim),
    )


def database(name: str, embedded: Path) -> dict[str, Any]:
    example = "postgres://waypost:PASSWORD@db.example.com/waypost"
    if value := url(name, ("postgres", "postgresql", "sqlite"), example):
        config: dict[str, Any] = environ.Env.db_url_config(value)
        if not config["NAME"] or config["NAME"] == ":memory:":
            raise ImproperlyConfigured(f"{name} must name a database, as in {example}")
        return config
    return {"ENGINE": "django.db.backends.sqlite3", "NAME": embedded}
