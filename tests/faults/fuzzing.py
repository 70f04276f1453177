"""What the fuzz tests share. `WAYPOST_FUZZ_EXAMPLES` makes them run for longer."""

import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

seeded = settings(
    max_examples=int(os.environ.get("WAYPOST_FUZZ_EXAMPLES", 150)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


@st.composite
def damaged(draw, whole, splinters):
    """Bytes from `whole`, with up to three places cut out or overwritten."""
    data = draw(whole)
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(data)))
        data = data[:at] + draw(splinters) + data[at + draw(st.integers(0, 2)) :]
    return data
