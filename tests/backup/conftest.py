import secrets

import pytest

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
