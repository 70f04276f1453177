"""Talk to the identity provider. allauth does most of it; this is where providers differ."""

import re
import time
from typing import Any
from urllib.parse import quote_plus

import jwt
import requests
from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.models import SocialApp, SocialLogin, SocialToken
from allauth.socialaccount.providers.oauth2.client import OAuth2Client, OAuth2Error
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.http import HttpRequest

from audit.refusals import NotFound
from tenants.reading.claims import BadAnswer, Provider

PROVIDER_ID = "sso"
CLOCK_SKEW_SECONDS = 60
# What is raised when the provider is away, or answers something else than OpenID Connect.
BAD_ANSWERS = (
    *(BadAnswer, requests.RequestException, jwt.PyJWTError),
    *(AttributeError, KeyError, TypeError, ValueError),
)

_LOGOUT_EVENT = "http://schemas.openid.net/event/backchannel-logout"
# Not every provider gives a logout token an expiry.
_LOGOUT_VALID_SECONDS = 600
# The authentication method that last worked is tried first, to avoid a failure at every sign-in.
_working_auth_method: dict[Provider, str] = {}


def require_provider() -> Provider:
    if not settings.OIDC:
        raise NotFound("identity provider")
    return settings.OIDC


class Connection(OpenIDConnectOAuth2Adapter):
    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request, PROVIDER_ID)

    def get_access_token_data(
        self, request: HttpRequest, app: SocialApp, client: OAuth2Client, pkce_code_verifier: str
    ) -> Any:
        """A provider lists the ways in which clients may authenticate, but not which is ours."""
        provider = require_provider()
        form = {
            "grant_type": "authorization_code",
            "code": request.GET["code"],
            "redirect_uri": client.callback_url,
            "code_verifier": pkce_code_verifier,
        }
        refused: dict[str, str] = {}
        with get_adapter().get_requests_session() as session:
            for way, fields, auth in self._auth_methods(provider):
                answer = session.post(self.access_token_url, data=form | fields, auth=auth)
                if answer.ok:
                    _working_auth_method[provider] = way
                    self.did_fetch_access_token = True
                    return answer.json()
                refused[way] = _refusal_in(answer, provider.client_secret, form["code"])
                if answer.status_code not in (401, 403) and "_client" not in refused[way]:
                    break
        said = "; ".join(f"{way} with {refusal}" for way, refusal in refused.items())
        raise BadAnswer(f"the token endpoint answered {said}")

    def _auth_methods(
        self, provider: Provider
    ) -> list[tuple[str, dict[str, str], tuple[bytes, bytes] | None]]:
        name, secret = provider.client_id, provider.client_secret
        # RFC 6749 has both encoded for Basic authentication, but not every provider decodes them.
        encoded = quote_plus(name).encode(), quote_plus(secret).encode()
        ways: list[tuple[str, dict[str, str], tuple[bytes, bytes] | None]] = [
            ("client_secret_post", {"client_id": name, "client_secret": secret}, None),
            ("client_secret_basic", {}, encoded),
        ]
        if (plain := (name.encode(), secret.encode())) != encoded:
            ways.append(("client_secret_basic unencoded", {}, plain))
        listed = self.openid_config.get("token_endpoint_auth_methods_supported")
        offered, known = listed or ["client_secret_basic"], _working_auth_method.get(provider)
        return sorted(ways, key=lambda way: (way[0] != known, way[0].split()[0] not in offered))

    def complete_login(
        self, request: HttpRequest, app: SocialApp, token: SocialToken, **kwargs: Any
    ) -> SocialLogin:
        if not kwargs["response"].get("id_token"):
            raise BadAnswer("the token endpoint sent no ID token")
        app.settings["fetch_userinfo"] = bool(self.openid_config.get("userinfo_endpoint"))
        return super().complete_login(request, app, token, **kwargs)

    @property
    def lacks_auth_time(self) -> bool:
        """Whether the provider lists the claims that it can send, and this is not among them."""
        listed = self.openid_config.get("claims_supported")
        return bool(listed) and "auth_time" not in listed

    def subject_signed_out(self, logout_token: str) -> str:
        """Return a logout token's subject. Anyone can post one, so its signature is verified."""
        key_id = jwt.get_unverified_header(logout_token).get("kid")
        with get_adapter().get_requests_session() as session:
            answer = session.get(self.openid_config["jwks_uri"])
        answer.raise_for_status()
        keys = jwt.PyJWKSet.from_dict(answer.json())
        said = jwt.decode(
            logout_token,
            keys[key_id] if key_id else keys.keys[0],
            audience=require_provider().client_id,
            issuer=self.openid_config["issuer"],
            leeway=CLOCK_SKEW_SECONDS,
            options={"require": ["iat", "sub", "events"]},
        )
        if _LOGOUT_EVENT not in said["events"] or "nonce" in said:
            raise BadAnswer("the token is no logout token")
        if time.time() - said["iat"] > _LOGOUT_VALID_SECONDS:
            raise BadAnswer("the logout token is too old")
        return str(said["sub"])


def _refusal_in(answer: requests.Response, *secrets: str) -> str:
    try:
        said = answer.json()
        words = f"{said['error']} {said.get('error_description', '')}"
    except (ValueError, KeyError, TypeError):
        return str(answer.status_code)
    for secret in filter(None, secrets):
        words = words.replace(secret, "…").replace(quote_plus(secret), "…")
    return f"{answer.status_code} {' '.join(words.split())[:300]}"


def refusal_in_callback(request: HttpRequest) -> str:
    """Describe the callback's error. Its parameters are untrusted, so only error codes are kept."""
    error = request.GET.get("error", "")
    numbers = re.findall(r"\bAADSTS\d{1,8}\b", request.GET.get("error_description", ""))[:1]
    code = error if re.fullmatch(r"[a-z_]{1,40}", error) else "no code"
    return " ".join(["the authorization endpoint answered", code, *numbers])


def cause_of(error: BaseException) -> str:
    """For the server's output. An exception's own words are used only if they hold no secret."""
    match error:
        case requests.exceptions.SSLError():
            return f"TLS failed; name your own authority in REQUESTS_CA_BUNDLE: {error}"
        case requests.JSONDecodeError():
            return "the provider answered with something other than JSON"
        case BadAnswer() | requests.HTTPError() | requests.ConnectionError() | requests.Timeout():
            return str(error)
        case OAuth2Error(__cause__=jwt.PyJWTError() as cause):
            return f"the ID token is not valid: {cause}"
        case KeyError(args=[str(name)]) if name.isidentifier():
            return f"the provider's answer lacks {name}"
        case jwt.InvalidTokenError():
            return f"the token is not valid: {type(error).__name__}"
    return f"the provider's answer is not OpenID Connect: {type(error).__name__}"
