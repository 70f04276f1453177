"""Whether this node can write to its data folder."""

import errno
import os
from tempfile import TemporaryFile

from django.conf import settings

FULL = "The disk of the data folder is full"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

# Random, so that a file system that compresses needs room for it too.
_TEST_BYTES = os.urandom(256 * 1024)


def data_folder_error() -> str:
    """Why a test write fails, or "" if it works. Only a real write reveals a quota."""
    try:
        with TemporaryFile(dir=settings.DATA_DIR) as file:
            file.write(_TEST_BYTES)
    except OSError as error:
        if error.errno in NO_ROOM:
            return FULL
        return f"The data folder cannot be written ({error.strerror})"
    return ""
