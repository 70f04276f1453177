import time
from uuid import uuid4

import pytest
import time_machine
from django.core.cache import caches

from tenants.counting import count_this_minute


@pytest.mark.production
@time_machine.travel(time.time(), tick=False)
def test_processes_share_a_count_in_steps():
    what = uuid4().hex

    def counts(calls):
        return [count_this_minute(what, share_every=3) for _ in range(calls)]

    assert counts(7) == [1, 2, 3, 4, 5, 6, 7]
    caches["counters"].clear()  # as in another process
    assert counts(4) == [1, 2, 9, 10]
