"""Every address here belongs to a receiver of the test's own."""

import ssl
import subprocess

import pytest

from tenants.models import Delivery, Webhook
from tenants.reading.addresses import read_origins
from tests.pages.editing import edit
from tests.webhooks.conftest import add, send, types


def test_an_address_off_the_list_is_refused_with_its_cause(admin, receiver, new_receiver):
    ours, theirs = receiver.host, new_receiver(allowed=False).host
    for address, cause in {
        f"http://{theirs}/": "is not an allowed host",
        f"http://{theirs}/{ours}": "is not an allowed host",
        f"http://{theirs}?@{ours}": "is not an allowed host",
        f"https://{ours}/": "is not an allowed host",
        f"http://{ours}@{theirs}/": "Leave out the name and password",
        f"http://name:word@{ours}/": "Leave out the name and password",
        f"http://{ours}\\@{theirs}/": "U+005C",
        f"http://{theirs}#@{ours}/": "U+0023",
        f"http://{ours}/a\r\nHost: {theirs}": "U+000D",
        f"http://{ours.replace('.', '。')}/": "U+3002",
        f"http://{ours}/{'a' * 2000}": "the limit is 2,000",
        f"ftp://{ours}/": "Give a whole address",
        ours: "Give a whole address",
    }.items():
        page = admin.client.post("/admin/webhooks/new/", {"address": address, "events": "job.done"})
        assert (page.status_code, cause in page.text) == (400, True), address
    assert not Webhook.objects.exists()


def test_with_no_list_no_host_is_allowed(admin, new_receiver):
    form = {"address": new_receiver(allowed=False).url, "events": "job.done"}

    assert admin.client.post("/admin/webhooks/new/", form).status_code == 400
    assert "WAYPOST_WEBHOOK_HOSTS" in admin.client.get("/admin/webhooks/").text


def test_a_change_of_address_is_checked_too(hook, admin, new_receiver):
    form = {"address": new_receiver(allowed=False).url, "events": "job.done"}

    assert edit(admin.client, f"{hook.url}change/", form).status_code == 400


def test_a_host_that_left_the_list_gets_nothing_until_it_is_back(
    hook, receiver, admin, agent, run, settings
):
    allowed, settings.WEBHOOK_HOSTS = settings.WEBHOOK_HOSTS, frozenset()
    agent.claim(run, "refund")
    assert types(receiver, hook) == []
    assert "is not an allowed host" in admin.client.get(hook.url).text

    settings.WEBHOOK_HOSTS = allowed
    admin.client.post(hook.url, {"do": "retry"})
    assert types(receiver, hook) == ["review.asked"]


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_is_not_followed(status, hook, receiver, new_receiver, agent, run):
    elsewhere = new_receiver(allowed=False).listen()
    receiver.status, receiver.headers = status, {"location": elsewhere.url}
    agent.claim(run, "refund")
    send()

    assert not elsewhere.requests
    assert "does not follow" in Delivery.objects.waiting().get().outcome


def test_a_proxy_in_the_environment_is_ignored(hook, receiver, new_receiver, admin, monkeypatch):
    proxy = new_receiver(allowed=False).listen()
    for name in ("http_proxy", "all_proxy", "no_proxy"):
        for spelling in (name, name.upper()):
            monkeypatch.setenv(spelling, "" if name == "no_proxy" else proxy.url)
    admin.client.post(hook.url, {"do": "test"})

    assert types(receiver, hook) == ["webhook.test"]
    assert not proxy.requests


def test_https_needs_a_trusted_certificate(admin, new_receiver, settings, tmp_path, monkeypatch):
    make = "openssl req -x509 -nodes -newkey ed25519 -keyout key -out certificate -subj /CN=test"
    subprocess.run(
        [*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    receiver = new_receiver(allowed=False)
    receiver.server.socket = tls.wrap_socket(receiver.server.socket, server_side=True)
    settings.WEBHOOK_HOSTS = read_origins(receiver.listen().host)
    hook = add(admin.client, f"https://{receiver.host}")
    admin.client.post(hook.url, {"do": "test"})
    assert types(receiver, hook) == []
    assert "certificate is not trusted" in Delivery.objects.get().outcome

    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate"))
    admin.client.post(hook.url, {"do": "retry"})
    assert types(receiver, hook) == ["webhook.test"]


def test_the_list_is_read_as_an_operator_types_it():
    origins = read_origins(" LocalHost,\nlocalhost:8443 , HTTP://[::1]:9000/,")

    assert sorted(map(str, origins)) == [
        "http://[::1]:9000",
        "https://localhost",
        "https://localhost:8443",
    ]
    for mistake in ("*", "*.localhost", "localhost/hooks", "localhost:0", "me@localhost"):
        with pytest.raises(ValueError, match=r"\.$"):
            read_origins(mistake)
