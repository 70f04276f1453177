"""The real settings, on a throwaway data folder. `DATABASE_URL` picks the database."""

import atexit
import os
import shutil
import tempfile

_data_dir = tempfile.mkdtemp(prefix="waypost-tests-")
atexit.register(shutil.rmtree, _data_dir, ignore_errors=True)
os.environ["WAYPOST_DATA_DIR"] = _data_dir

from waypost.settings import *  # noqa: E402, F403
from waypost.settings import DATA_DIR, DATABASES  # noqa: E402

# Threads need a file, where Django would use memory; test runs side by side need their own names.
_is_sqlite = DATABASES["default"]["ENGINE"].endswith("sqlite3")
DATABASES["default"]["TEST"] = {
    "NAME": str(DATA_DIR / "test.sqlite3") if _is_sqlite else f"waypost_test_{os.getpid()}"
}
if _is_sqlite:
    # Nothing here outlives the process. Real servers keep the real setting.
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
# Otherwise each test client would first list every static file.
WHITENOISE_AUTOREFRESH = True
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Tests that travel in time keep their people signed in.
IDLE_MINUTES = 10**9
