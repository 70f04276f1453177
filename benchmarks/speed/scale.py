"""Pages and saves with a million checkpoints, beside the same with a tenth of everything.

Each size has a database and a web node of its own. `multiplying` says how they are filled.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial

from benchmarks.cluster import REVIEWERS, signed_in
from benchmarks.speed import prose
from benchmarks.speed.bench import Bench, Site
from benchmarks.speed.databases import Database, new_database
from benchmarks.speed.figures import Figure, interleaved

_FILLER = "benchmarks.speed.multiplying"
_FULL_PAGE = 50
_SAVING_RUNS = 10


def measure(bench: Bench) -> Iterator[Figure]:
    cluster, runs = bench.cluster, bench.sized(50_000, 500)
    with ExitStack() as stack:
        small = stack.enter_context(new_database(cluster, "tenth"))
        key, originals = small.inside(_FILLER, "make_originals()")
        large = stack.enter_context(new_database(cluster, "whole", like=small))
        with ThreadPoolExecutor() as pool:
            filled = list(pool.map(_fill, (large, small), (runs, runs // 10)))
        visitors = []
        for database, counts in zip((large, small), filled, strict=True):
            _, port = stack.enter_context(cluster.fresh_web(database.name, 1, **database.variables))
            visitors.append(stack.enter_context(closing(Visitor(port, key, originals, counts))))
        yield from compare(visitors[0], visitors[1], rounds=bench.sized(100, 1))


def _fill(database: Database, runs: int) -> dict[str, int]:
    counts: dict[str, int] = database.inside(_FILLER, f"grow_to({runs})")
    assert counts["runs"] == runs
    database.settle()
    return counts


class Visitor:
    """A reviewer and an agent at one web node. Each request checks its answer."""

    def __init__(
        self, port: int, key: str, originals: dict[str, str], counts: dict[str, int]
    ) -> None:
        self.counts = counts
        self._originals = list(originals.items())
        self._browser = signed_in(REVIEWERS[0], port)
        self._agent = Site(f"http://127.0.0.1:{port}", key).client()
        self._messages = prose.messages("scale")
        self._saves = 0

    def close(self) -> None:
        self._browser.close()
        self._agent.close()

    def _page(self, path: str, **query: str) -> str:
        return self._browser.get(path, params=query, follow_redirects=True).raise_for_status().text

    def _original(self, number: int) -> tuple[str, str]:
        return self._originals[number % len(self._originals)]

    def queue(self, number: int) -> None:
        page, total = self._page("/"), self.counts["queued"]
        assert page.count('class="row-link"') == min(total, _FULL_PAGE)
        assert f"data-live>{total:,}<" in page

    def search_for_a_case(self, number: int) -> None:
        run_id, case = self._original(number)
        page = self._page("/runs/", q=case)
        assert page.count('class="row-link"') == 1
        assert run_id in page

    def run_page(self, number: int) -> None:
        run_id, case = self._original(number)
        page = self._page(f"/runs/{run_id}/")
        assert case in page
        assert "Recommendation drafted" in page
        assert "damaged" not in page

    def save(self, number: int) -> None:
        earlier, run = divmod(self._saves, _SAVING_RUNS)
        self._saves += 1
        state = [next(self._messages), next(self._messages)]
        saved = self._agent.save("u-new", state, "Message answered", run=f"new-{run}")
        assert saved.seq == earlier + 1


WORKS: dict[str, Callable[[Visitor, int], None]] = {
    "The queue": Visitor.queue,
    "A search for a case": Visitor.search_for_a_case,
    "A run's page": Visitor.run_page,
    "A save of 2 KB": Visitor.save,
}


def compare(large: Visitor, small: Visitor, rounds: int) -> Iterator[Figure]:
    size = "{checkpoints:,} checkpoints in {runs:,} runs".format(**large.counts)
    for name, work in WORKS.items():
        contenders = {"large": partial(work, large), "small": partial(work, small)}
        # A new node has yet to load its templates and open its connections.
        interleaved(contenders, rounds // 10)
        taken = interleaved(contenders, rounds)
        yield Figure(f"{name}, with {size}", taken["large"], "a tenth", taken["small"], at_most=1.5)
