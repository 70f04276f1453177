from tests.records.conftest import seals_dir
from tests.replays.conftest import revealer

__all__ = ["revealer", "seals_dir"]
