"""The process that `waypost up --demo` supervises."""

import sys

from django.conf import settings

from waypost import startup

if __name__ == "__main__":
    startup.load_settings()
    if not settings.DEMO:
        sys.exit("The demo agent works only in the demo's folder. Use `waypost up --demo`.")

    from waypost.demo.live import work_forever

    work_forever()
