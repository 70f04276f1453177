"""Glewlwyd, a real OpenID Connect provider as Debian packages it, on loopback."""

import socket
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tenants.reading.claims import Provider

SCHEMA = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
PASSWORD = "a password at the provider"
SECRET = "a client+secret/with%signs="

_CONFIGURATION = """
port={port}
bind_address="127.0.0.1"
external_url="http://127.0.0.1:{port}"
login_url="login.html"
api_prefix="api"
log_mode="console"
log_level="WARNING"
cookie_secure=0
admin_scope="g_admin"
profile_scope="g_profile"
user_module_path="/usr/lib/glewlwyd/user"
user_middleware_module_path="{folder}/none"
client_module_path="/usr/lib/glewlwyd/client"
user_auth_scheme_module_path="{folder}/none"
plugin_module_path="/usr/lib/glewlwyd/plugin"
hash_algorithm="SHA512"
database={{ type="sqlite3"; path="{folder}/glewlwyd.db"; }};
"""


@contextmanager
def running_glewlwyd(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "none").mkdir()
    (folder / "glewlwyd.conf").write_text(_CONFIGURATION.format(port=port, folder=folder))
    with closing(sqlite3.connect(folder / "glewlwyd.db")) as database:
        database.executescript(f"BEGIN; {SCHEMA.read_text()} COMMIT;")
    command = ["glewlwyd", f"--config-file={folder}/glewlwyd.conf"]
    with (
        (folder / "output").open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}/api", trust_env=False, timeout=60) as admin,
    ):
        try:
            while not _answers(admin):
                assert process.poll() is None, (folder / "output").read_text()
                time.sleep(0.02)
            yield Glewlwyd(admin, folder / "glewlwyd.db")
        finally:
            process.kill()


def _answers(admin):
    try:
        # The first admin's password is the one that the schema sets.
        return admin.post(
            "auth/", json={"username": "admin", "password": "password"}
        ).raise_for_status()
    except httpx.ConnectError:
        return False


class Glewlwyd:
    def __init__(self, admin, database):
        self.admin, self.database = admin, database
        self.issuer = f"{admin.base_url}oidc"
        self._keep_groups()
        self._enable_openid_connect()

    def _send(self, method, path, body=None):
        answer = self.admin.request(method, path, json=body)
        assert answer.is_success, answer.text

    def _keep_groups(self):
        module = self.admin.get("mod/user/database").json()
        groups = {"multiple": True, "read": True, "write": True, "profile-read": True}
        module["parameters"]["data-format"]["groups"] = groups
        module["parameters"]["pbkdf2-iterations"] = 1
        self._send("PUT", "mod/user/database", module)
        self._send("PUT", "mod/user/database/reset")
        self._send("PUT", "scope/openid", {"password_required": True, "scheme": {}})

    def _enable_openid_connect(self):
        self.key = key = rsa.generate_private_key(65537, 2048)
        pem = serialization.Encoding.PEM
        private = key.private_bytes(
            pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
        parameters = {
            "iss": self.issuer,
            "jwt-type": "rsa",
            "jwt-key-size": "256",
            "key": private.decode(),
            "cert": public.decode(),
            "access-token-duration": 3600,
            "jwks-show": True,
            "auth-type-code-enabled": True,
            "auth-type-refresh-enabled": True,
            "pkce-allowed": True,
            "pkce-required": True,
            "subject-type": "public",
            "email-claim": "mandatory",
            "claims": [
                {"name": name, "user-property": source, "type": "string", "mandatory": True}
                for name, source in {"groups": "groups", "preferred_username": "username"}.items()
            ],
            "session-management-allowed": True,
            "session-cookie-name": "GLEWLWYD2_OIDC_SID",
            "session-cookie-expiration": 3600,
            "back-channel-logout-allowed": True,
        }
        plugin = {"module": "oidc", "name": "oidc", "display_name": "OIDC"}
        self._send("POST", "mod/plugin/", {**plugin, "parameters": parameters})

    def register(self, client_id, url, method):
        """Register the Waypost at `url`, which may then authenticate by that method alone."""
        client = {
            "client_id": client_id,
            "confidential": True,
            "client_secret": SECRET,
            "token_endpoint_auth_method": [method],
            "authorization_type": ["code"],
            "redirect_uri": [f"{url}/accounts/sso/callback/"],
            "backchannel_logout_uri": f"{url}/accounts/sso/logout/",
            "scope": [],
        }
        self._send("POST", "client/", client)
        return Provider(self.issuer, client_id, SECRET, "Bank login")

    def set(self, username, *groups, email=""):
        user = {
            "username": username,
            "email": email,
            "groups": list(groups),
            "scope": ["openid", "g_profile"],
        }
        if self.admin.get(f"user/{username}").is_success:
            self._send("PUT", f"user/{username}", user)
        else:
            self._send("POST", "user/", {**user, "password": PASSWORD})

    @contextmanager
    def browser_of(self, username, client_id):
        """One in which the person has signed in here, and has agreed to go to that client."""
        with httpx.Client(base_url=self.admin.base_url, trust_env=False, timeout=60) as browser:
            give_password(browser, username)
            browser.put(f"auth/grant/{client_id}", json={"scope": "openid"}).raise_for_status()
            yield browser

    def sign_out(self, browser):
        """End the browser's session with its clients, which tells each of them."""
        browser.delete(f"oidc/session/{browser.cookies['GLEWLWYD2_OIDC_SID']}/").raise_for_status()

    def age_sessions(self, seconds):
        """As if everyone had given their password so much earlier."""
        with closing(sqlite3.connect(self.database, timeout=60)) as database, database:
            database.execute(
                "UPDATE g_user_session_scheme SET guss_last_login = ? WHERE gus_id IN "
                "(SELECT gus_id FROM g_user_session WHERE gus_username != 'admin')",
                [int(time.time()) - seconds],
            )


def give_password(browser, username):
    browser.post("auth/", json={"username": username, "password": PASSWORD}).raise_for_status()


def press_continue(browser, address):
    """What its sign-in page does last. Returns where the browser is sent."""
    return browser.get(f"{address}&g_continue").headers["Location"]
