import pytest

from audit.database import drop_triggers
from tests.records.story import tell_story


@pytest.fixture(autouse=True)
def seals_dir(settings, tmp_path):
    """Each test has a database of its own, which an earlier test's seals would contradict."""
    settings.SEALS_DIR = tmp_path / "seals"
    return settings.SEALS_DIR


@pytest.fixture
def story(agent, reviewer, colleague, admin):
    """Sealed, and in the hands of someone who holds the database."""
    drop_triggers()
    return tell_story(agent, reviewer, colleague, admin)
