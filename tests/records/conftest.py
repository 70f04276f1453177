import pytest


@pytest.fixture(autouse=True)
def seals_dir(settings, tmp_path):
    """Each test has a database of its own, which an earlier test's seals would contradict."""
    settings.SEALS_DIR = tmp_path / "seals"
    return settings.SEALS_DIR
