from ipaddress import ip_network

import pytest

from audit.models import Entry
from tests import cast, processes

HOST = "waypost.example.com"


@pytest.mark.parametrize(
    ("peer", "forwarded_for", "client_address"),
    [
        ("192.0.2.9", "198.51.100.7", "192.0.2.9"),
        ("10.0.4.1", "198.51.100.7", "198.51.100.7"),
        ("10.0.4.1", "203.0.113.1, 198.51.100.7", "198.51.100.7"),
        ("10.0.4.1", "203.0.113.1,198.51.100.7, 10.0.4.2", "198.51.100.7"),
        ("::ffff:10.0.4.1", "198.51.100.7:50112", "198.51.100.7"),
        ("10.0.4.1", "[2001:db8::7]:50112", "2001:db8::7"),
        ("10.0.4.1", "203.0.113.1, unknown", "10.0.4.1"),
        ("10.0.4.1", "", "10.0.4.1"),
    ],
)
def test_only_a_listed_proxy_can_say_who_signs_in(
    client, reviewer, settings, peer, forwarded_for, client_address
):
    settings.PROXIES = [ip_network("10.0.4.0/24")]

    client.post(
        "/accounts/login/",
        {"login": "reviewer-1", "password": cast.PASSWORD},
        REMOTE_ADDR=peer,
        headers={"X-Forwarded-For": forwarded_for},
    )

    assert Entry.objects.latest("id").content["address"] == client_address


def test_behind_a_tls_proxy(unstarted_server):
    server = unstarted_server
    server.populate("bank", people={"admin-1": ["admin"]})
    server.environment |= {"WAYPOST_URL": f"https://{HOST}", "WAYPOST_PROXIES": "127.0.0.1"}
    server.environment["WAYPOST_LOG_LEVEL"] = "info"
    server.start()
    proxy = server.client()
    proxy.headers.update({"Host": HOST, "X-Forwarded-For": "198.51.100.7"})

    form = proxy.get("/accounts/login/")
    assert form.headers["Strict-Transport-Security"] == "max-age=31536000; includeSubDomains"

    def sign_in_from(origin):
        token = form.cookies["csrftoken"]
        headers = {"Origin": origin, "Cookie": f"csrftoken={token}", "X-CSRFToken": token}
        fields = {"login": "admin-1", "password": processes.PASSWORD}
        return proxy.post("/accounts/login/", data=fields, headers=headers)

    assert sign_in_from(f"http://{HOST}").status_code == 403
    cookies = sign_in_from(f"https://{HOST}").cookies.jar
    assert {each.name: each.secure for each in cookies} == {"csrftoken": True, "sessionid": True}
    assert '"client": "198.51.100.7"' in server.log

    in_the_clear = proxy.get("/runs/", headers={"X-Forwarded-Proto": "http"})
    assert in_the_clear.headers["Location"] == f"https://{HOST}/runs/"
    assert proxy.get("/readyz", headers={"X-Forwarded-Proto": "http"}).status_code == 200


def test_the_deployment_checks_pass_with_an_https_address(shared_server):
    check = ["check", "--deploy", "--fail-level=WARNING"]

    done = shared_server.run(*check, WAYPOST_URL=f"https://{HOST}")

    assert done.stdout == "System check identified no issues (1 silenced).\n"
