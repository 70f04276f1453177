"""An OpenID Connect provider on loopback, and the way through it."""

import flask
import httpx
import jwt
from django.test import Client

from tenants.reading.claims import Provider
from tests.cast import PASSWORD

LINK = "/accounts/link/"


class Directory:
    def __init__(self, server):
        self.url = f"http://127.0.0.1:{server.server_port}"
        self.as_configured = Provider(self.url, "waypost", "a client secret", "Bank login")
        self.http = httpx.Client(base_url=self.url, trust_env=False)

        self.behave()
        server.app.before_request(self._refuse)
        server.app.after_request(self._alter)

    def behave(self):
        """A test makes it answer as other providers do. A value of None leaves the name out."""
        self.in_id_token, self.in_discovery = {}, {}
        self.token_refusal = lambda request: None

    def _refuse(self):
        return self.token_refusal(flask.request) if flask.request.path == "/oauth2/token" else None

    def _alter(self, answer):
        if flask.request.path == "/.well-known/openid-configuration":
            return flask.jsonify(_changed(answer.json, self.in_discovery))
        if flask.request.path != "/oauth2/token" or answer.status_code != 200:
            return answer
        said = jwt.decode(answer.json["id_token"], options={"verify_signature": False})
        token = jwt.encode(_changed(said, self.in_id_token), "k" * 32)
        return flask.jsonify(answer.json | {"id_token": token})

    def set(self, subject, *groups, **claims):
        claims = {"preferred_username": subject, "groups": list(groups), **claims}
        self.http.put(f"/users/{subject}", json=claims).raise_for_status()

    def authorize(self, address, **answer):
        """Returns the address to which the provider sends the browser back."""
        return self.http.post(address, data=answer).headers["Location"]

    def arrive(self, subject, client=None, **query):
        """Returns the callback's answer, whose `client` is the browser."""
        client = client or Client()
        return client.get(self.authorize(client.get("/accounts/sso/", query).url, sub=subject))

    def sign_in(self, subject, client=None, **query):
        """As someone who says, if asked, that they are new."""
        answer = self.arrive(subject, client, **query)
        if answer.get("Location") == LINK:
            return answer.client.post(LINK, {"do": "new"})
        return answer


def _changed(said, changes):
    return {name: value for name, value in (said | changes).items() if value is not None}


def connect(person, directory, subject):
    page = person.client.post("/accounts/sso/connect/", {"password": PASSWORD})
    onward = page["Refresh"].partition("url=")[2]
    return person.client.get(directory.authorize(onward, sub=subject))


def flags(tenant):
    return [f"{flag.raiser_name} {flag.what}" for flag in tenant.flags.order_by("created_at")]


def map_group(admin, group, *roles):
    return admin.client.post("/admin/sign-in/", {"do": "map", "group": group, "roles": roles})
