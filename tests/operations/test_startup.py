import secrets
import sys
from contextlib import closing

import pytest

from tests.processes import Server, free_port


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    with closing(Server(tmp_path_factory.mktemp("installation"))) as server:
        server.run("create_tenant", "bank")
        server.program = [sys.executable, "-m"]
        yield server


WAYS_TO_START = {
    "up": "waypost up --port=0",
    "a command": "waypost create_tenant other",
    "migrate": "waypost migrate",
    "a web node": "waypost web --port={port} --processes=1",
    "a worker node": "waypost worker",
    "beat": "waypost beat",
}


def refusal(installation, way="a command", **variables):
    arguments = WAYS_TO_START[way].format(port=free_port()).split()
    done = installation.run(*arguments, check=False, **variables)
    assert done.returncode == 1
    assert "Traceback" not in done.stdout + done.stderr
    return done.stderr


@pytest.mark.parametrize("way", WAYS_TO_START)
def test_another_master_key_stops_the_start(installation, way):
    said = refusal(installation, way, WAYPOST_MASTER_KEY=secrets.token_hex(32))

    assert "The master key does not match the database" in said


@pytest.mark.parametrize("way", ["up", "a web node", "a worker node"])
def test_a_malformed_master_key_stops_the_start(installation, way):
    assert "must be 32 bytes" in refusal(installation, way, WAYPOST_MASTER_KEY="hunter2")


def test_the_key_may_come_from_the_environment_or_a_file(installation, tmp_path):
    key = (installation.data_dir / "master.key").read_text()
    (tmp_path / "key").write_bytes(f"\ufeff{key.strip()}\r\n".encode())
    database = installation.environment.get(
        "DATABASE_URL", f"sqlite:///{installation.data_dir}/waypost.sqlite3"
    )
    elsewhere = {"WAYPOST_DATA_DIR": str(tmp_path / "node"), "DATABASE_URL": database}
    command = ["waypost", "create_key", "--tenant=bank", "--agent=triage"]

    for given in ({"WAYPOST_MASTER_KEY": key}, {"WAYPOST_MASTER_KEY_FILE": str(tmp_path / "key")}):
        assert installation.run(*command, **elsewhere, **given).stdout.startswith("wp_")
    assert not (tmp_path / "node" / "master.key").exists()


def test_an_unreachable_database_is_named_without_its_password(installation):
    port = free_port()

    said = refusal(installation, DATABASE_URL=f"postgres://waypost:hunter2@127.0.0.1:{port}/books")

    assert said.startswith("The database books cannot be used")
    assert str(port) in said
    assert "hunter2" not in said


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CELERY_BROKER_URL", "127.0.0.1:6379"),
        ("DATABASE_URL", "postgres://waypost:hunter2@127.0.0.1:port/books"),
        ("WAYPOST_DATA_DIR", "up.log/data"),
        ("WAYPOST_MAX_TAGS", "many"),
        ("WAYPOST_METRICS_TOKEN", "hunter2"),
        ("WAYPOST_PROXIES", "proxy.example.com"),
        ("WAYPOST_URL", "waypost.example.com"),
        ("WAYPOST_URL", "https://example.com/waypost"),
    ],
)
def test_a_malformed_variable_is_named(installation, name, value):
    said = refusal(installation, **{name: value})

    assert said.startswith(name)
    assert "hunter2" not in said
