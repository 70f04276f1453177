"""How much one part of an access report may take, since a web process makes it in one request."""

from collections import Counter

from audit.large_requests import expect_bytes

# Each costs a web process up to about 20 seconds or 150 MB.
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
