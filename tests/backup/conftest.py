import gc
import secrets

import pytest

from audit.dumps import dumper
from tests.records.story import command
from waypost.master_key import load_master_keys


class KeyFile:
    """The master key file of the test's own process."""

    def __init__(self, path, settings):
        self.path, self._settings = path, settings
        self.restart_with(secrets.token_hex(32))

    @property
    def keys(self):
        return self.path.read_text().split()

    def write(self, *keys):
        self.path.write_text("\n".join(keys))

    def restart_with(self, *keys):
        self.write(*keys)
        self._settings.MASTER_KEYS = load_master_keys("", str(self.path), self.path.parent)


@pytest.fixture(autouse=True)
def key_file(settings, tmp_path):
    settings.SEALS_DIR = tmp_path / "seals"
    return KeyFile(tmp_path / "master.key", settings)


class Backup:
    """A backup file of the test's own database, which recovering really replaces."""

    def __init__(self, path):
        self.path = path

    def take(self):
        return command("backup", str(self.path))

    def recover(self, *people):
        """`people` sign in again."""
        said = command("recover", str(self.path), "--replace")
        for person in people:
            person.client.cookies.clear()
            person.client.force_login(person.row)
        return said


def end_recovered_state(*people):
    for person in people:
        page = person.client.get("/recovery/").url
        assert person.client.post(page, {"reason": "Checked"}).status_code == 302


def recovery_page(person, query=""):
    return person.client.get(person.client.get("/recovery/").url + query).text


@pytest.fixture
def backup(transactional_db, tmp_path):
    # A connection left by an earlier test's thread would count as a running server.
    if dumper().other_users():
        gc.collect()
    return Backup(tmp_path / "night's backup")
