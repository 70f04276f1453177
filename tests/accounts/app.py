"""An authenticator app, which shares no code with the server's."""

import base64
import re
import time

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

PAGE = "/accounts/authenticator/"


class App:
    def __init__(self, shown_key):
        self.secret = shown_key.replace(" ", "")

    def code(self, seconds_ahead=0):
        totp = TOTP(base64.b32decode(self.secret), 6, SHA1(), 30)
        return totp.generate(time.time() + seconds_ahead).decode()


def set_up_app(client):
    app = App(re.search(r'id="secret">([^<]+)', client.get(PAGE).text)[1])
    app.first_code = app.code()
    app.recovery_codes = recovery_codes(client.post(PAGE, {"code": app.first_code}))
    return app


def recovery_codes(answer):
    return re.search(r'id="recovery-codes">([^<]+)', answer.text)[1].split()
