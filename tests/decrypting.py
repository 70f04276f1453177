from contextlib import contextmanager
from unittest import mock

from audit.keys import encryption


@contextmanager
def decrypted():
    """Gives the size of each blob that is decrypted meanwhile, by its associated data."""
    sizes, cipher = {}, encryption.AESGCM

    class Watched:
        def __init__(self, key):
            self.real = cipher(key)
            self.encrypt = self.real.encrypt

        def decrypt(self, nonce, blob, associated_data):
            sizes[associated_data[1:].decode()] = len(blob)
            return self.real.decrypt(nonce, blob, associated_data)

    with mock.patch.object(encryption, "AESGCM", Watched):
        yield sizes
