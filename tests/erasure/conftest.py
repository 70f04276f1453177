from tests.records.conftest import seals_dir

__all__ = ["seals_dir"]
