"""`rediss://`, against a real Redis that speaks only TLS."""

import json
import socket
import subprocess
from contextlib import closing

import pytest

from tests.processes import Server, free_port, wait_until

TRY_EACH_USE = """
import json
from celery import current_app
from django.core.cache import cache
from redis import Redis
from django.conf import settings

def send():
    current_app.send_task("waypost.tasks.do_nothing")

def take():
    with current_app.connection_for_read() as connection:
        connection.default_channel.basic_get("celery")

def outcome(use):
    try:
        use()
    except Exception as error:
        return "refused" if "CERTIFICATE_VERIFY_FAILED" in str(error) else repr(error)
    return "works"

uses = [send, take, lambda: cache.set("a", 1), Redis.from_url(settings.REDIS_URL).ping]
print(json.dumps([outcome(use) for use in uses]))
"""


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    with closing(Server(tmp_path_factory.mktemp("installation"))) as server:
        yield server


@pytest.fixture(scope="module")
def tls_redis(tmp_path_factory):
    """Its port, and its certificate, which is for 127.0.0.1 and not for localhost."""
    folder, port = tmp_path_factory.mktemp("redis tls"), free_port()
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(f"{make} {files}".split(), cwd=folder, check=True, capture_output=True)
    serve = f"redis-server --bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no"
    files = "--tls-cert-file cert.pem --tls-key-file key.pem"

    def listens():
        with socket.socket() as trial:
            return trial.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(f"{serve} {files}".split(), cwd=folder, stdout=subprocess.DEVNULL) as it:
        try:
            wait_until(listens, "Redis")
            yield port, folder / "cert.pem"
        finally:
            it.kill()


@pytest.mark.parametrize(
    ("host", "query", "outcome"),
    [
        ("127.0.0.1", "", "refused"),
        ("localhost", "?ssl_ca_certs={}", "refused"),
        ("127.0.0.1", "?ssl_ca_certs={}&ssl_cert_reqs=CERT_REQUIRED", "works"),
        ("127.0.0.1", "?ssl_cert_reqs=CERT_NONE", "works"),
        ("localhost", "?ssl_ca_certs={}&ssl_check_hostname=0", "works"),
    ],
)
def test_broker_and_cache_verify_the_certificate_alike(
    installation, tls_redis, host, query, outcome
):
    port, certificate = tls_redis
    url = f"rediss://{host}:{port}/0{query.format(certificate)}"

    done = installation.run("shell", "--no-imports", "-c", TRY_EACH_USE, CELERY_BROKER_URL=url)

    assert json.loads(done.stdout) == [outcome] * 4


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("rediss://:hunter2@127.0.0.1:1?ssl_cert_reqs=yes", "ssl_cert_reqs must be"),
        ("rediss://:hunter2@127.0.0.1:1?ssl_ca_cert=ca.pem", "takes only these options"),
        ("rediss://:hunter2@127.0.0.1:1?ssl_ca_certs=missing.pem", "ssl_ca_certs names no file"),
        ("redis://:hunter2@127.0.0.1:1?ssl_cert_reqs=required", "must begin with rediss://"),
    ],
)
def test_a_mistake_in_the_options_stops_the_start(installation, url, said):
    done = installation.run("check", check=False, CELERY_BROKER_URL=url)

    assert done.stderr.startswith("CELERY_BROKER_URL")
    assert said in done.stderr
    assert "hunter2" not in done.stderr
