from tests.records.conftest import seals_dir  # noqa: F401
