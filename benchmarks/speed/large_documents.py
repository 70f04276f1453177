"""The queue and a resume when actions hold 0.9 MB each, beside the same with small ones."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial

import httpx

from benchmarks.cluster import REVIEWERS, http_client, signed_in
from benchmarks.nodes import Node, peak_megabytes
from benchmarks.speed.bench import Bench
from benchmarks.speed.databases import new_database
from benchmarks.speed.figures import Figure, interleaved

_FILLER = "benchmarks.speed.large_filling"
_SIZES = {"large": 900_000, "small": 200}
_MOST_MEGABYTES = 300


def measure_queue(bench: Bench) -> Iterator[Figure]:
    reviews = bench.sized(50, 2)
    with ExitStack() as stack:
        browsers, nodes = {}, {}
        for name, size in _SIZES.items():
            database = stack.enter_context(new_database(bench.cluster, f"queue_{name}"))
            database.inside(_FILLER, f"fill_queue({reviews}, {size})")
            web = bench.cluster.fresh_web(database.name, 1, **database.variables)
            nodes[name], port = stack.enter_context(web)
            browsers[name] = stack.enter_context(closing(signed_in(REVIEWERS[0], port)))
        pages: dict[str, Callable[[httpx.Client], Callable[[], object]]] = {
            "The queue": lambda http: partial(_rows, http, "/", reviews),
            "An unchanged poll of it": lambda http: _poll(http, reviews),
            "The Actions page": lambda http: partial(_titles, http, "/actions/", reviews),
        }
        for work, opening in pages.items():
            calls = {name: opening(http) for name, http in browsers.items()}
            contenders = {name: partial(_call, call) for name, call in calls.items()}
            taken = interleaved(contenders, bench.sized(20, 1))
            about = f"{work}, with {reviews} reviews of 0.9 MB"
            yield Figure(about, taken["large"], "small ones", taken["small"], at_most=1.5)

        listed, url = 0, "/api/v1/reviews"
        while url:
            page = browsers["large"].get(url).raise_for_status().json()
            listed += len(page["results"])
            url = page["next"] and httpx.URL(page["next"]).raw_path.decode()
        assert listed == reviews
        yield _memory("A web worker's peak memory over all pages of `GET /reviews`", nodes["large"])


def measure_ledger(bench: Bench) -> Iterator[Figure]:
    results = bench.sized(500, 6)
    with ExitStack() as stack:
        agents, nodes = {}, {}
        for name, size in _SIZES.items():
            database = stack.enter_context(new_database(bench.cluster, f"ledger_{name}"))
            key = database.inside(_FILLER, f"fill_ledger({results}, {size})")
            web = bench.cluster.fresh_web(database.name, 1, **database.variables)
            nodes[name], port = stack.enter_context(web)
            agents[name] = stack.enter_context(closing(http_client(port)))
            agents[name].headers["Authorization"] = f"Bearer {key}"
        body = {"user_id": "u-1", "run": "long"}
        with agents["large"].stream("POST", "/api/v1/runs/resume", json=body) as answer:
            received = sum(map(len, answer.raise_for_status().iter_bytes()))
        assert received > results * _SIZES["large"]
        work = f"A web worker's peak memory in resuming {results} results of 0.9 MB"
        yield _memory(work, nodes["large"])

        def resume_and_claim(http: httpx.Client, number: int) -> None:
            brief = body | {"brief_ledger": True}
            resumed = http.post("/api/v1/runs/resume", json=brief).raise_for_status().json()
            assert len(resumed["actions"]) == results + number
            claim = {"lease": resumed["lease"], "key": f"next-{number}", "name": "refund"}
            path = f"/api/v1/runs/{resumed['run']['run_id']}/actions"
            http.post(path, json=claim).raise_for_status()

        contenders = {name: partial(resume_and_claim, http) for name, http in agents.items()}
        taken = interleaved(contenders, bench.sized(10, 1))
        work = "Resuming it with a brief ledger, and one claim"
        yield Figure(work, taken["large"], "small results", taken["small"], at_most=2)


def _call(call: Callable[[], object], number: int) -> None:
    call()


def _rows(http: httpx.Client, path: str, count: int, headers: dict[str, str] | None = None) -> str:
    page = http.get(path, headers=headers).raise_for_status().text
    assert page.count("data-item=") == count
    return page


def _titles(http: httpx.Client, path: str, count: int) -> None:
    assert http.get(path).raise_for_status().text.count("Refund: W-") >= count


def _poll(http: httpx.Client, count: int) -> Callable[[], object]:
    [seen] = re.findall(r'name="seen" value="(\w+)"', _rows(http, "/", count))
    return partial(_rows, http, f"/?seen={seen}", count, {"HX-Request": "true"})


def _memory(work: str, node: Node) -> Figure:
    peak = max(peak_megabytes(process.pid) for process in node.processes())
    return Figure(work, [peak], "the limit", [_MOST_MEGABYTES], "MB", at_most=1)
