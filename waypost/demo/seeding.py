from datetime import timedelta

import time_machine
from django.db import transaction
from django.utils import timezone

from waypost.demo import past, policy_cases, present
from waypost.demo.bank import Bank
from waypost.demo.clock import Clock, minutes

_FOUNDED = timedelta(days=400)


@transaction.atomic
def seed() -> Bank:
    """Put the whole demo into the current database, or nothing.

    An entry's MAC covers its time, so old entries are made by setting this process's clock back.
    """
    now = timezone.now()
    with time_machine.travel(now - _FOUNDED) as traveller:
        bank = Bank(Clock(traveller))
        closed = [*past.stories(bank), *policy_cases.stories(bank)]
        bank.clock.play(
            [(now - timedelta(days=days), story) for days, story in closed]
            + [(now - minutes(ago), story) for ago, story in present.stories(bank)]
        )
    return bank
