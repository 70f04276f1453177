"""Whether this node can write to its data folder."""

import errno
import os
from tempfile import TemporaryFile

from django.conf import settings

FULL = "The disk of the data folder is full"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

# Random, so that a file system that compresses needs room for it too.
_TRIAL = os.urandom(256 * 1024)


def data_folder_trouble() -> str:
    """Empty if there is none. Only a real write shows a quota, or a disk that became read-only."""
    try:
        with TemporaryFile(dir=settings.DATA_DIR) as file:
            file.write(_TRIAL)
    except OSError as error:
        if error.errno in NO_ROOM:
            return FULL
        return f"The data folder cannot be written ({error.strerror})"
    return ""
