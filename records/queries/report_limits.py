"""How much one part of an access report may take, since a web process makes it in one request."""

from collections import Counter
from contextlib import suppress

from audit.keys.encryption import Damaged
from audit.large_requests import expect_bytes
from checkpoints.content.parsing.value_counts import has_more_values
from checkpoints.models import Run
from checkpoints.runs.storage.states import read_states

# Near a limit, a part costs a web process about 20 seconds or 200 MB.
MOST = {
    "steps and actions": 20_000,
    "values": 250_000,
    "characters of text": 30_000_000,
    "bytes of states": 50_000_000,
}


class OverLimit(Exception):
    def __init__(self, what: str) -> None:
        super().__init__(f"{MOST[what]:,} {what}")


class Allowance:
    """What a part has used so far. The work stops as soon as that is too much."""

    def __init__(self) -> None:
        self._used = Counter[str]()

    def use(self, what: str, amount: int) -> None:
        self._used[what] += amount
        if self._used[what] > MOST[what]:
            raise OverLimit(what)

    def write(self, text: str) -> None:
        self.use("values", 1)
        self.use("characters of text", len(text))
        expect_bytes(self._used["characters of text"])


def require_few_enough_values(run: Run) -> None:
    """A state is parsed and compared before its values are counted, so look at the largest now."""
    most = MOST["values"]
    large = run.checkpoints.filter(size__gt=2 * most).order_by("-size")
    # The report itself says what is damaged.
    with suppress(Damaged):
        for _, state in read_states(run, large.values_list("seq", flat=True)[:1]):
            if has_more_values(state.decode(), most):
                raise OverLimit("values")
