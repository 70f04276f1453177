import hashlib
from collections.abc import Collection, Iterator
from uuid import UUID

from django.db.models import F

from audit.chains import PlainEntry
from audit.findings import Finding
from audit.models import Entry
from checkpoints.events import Event
from checkpoints.gate.queries.draws import is_drawn, seed_of
from checkpoints.models import ActionDraw, ActionMark, QualityMark, Sample
from checkpoints.oversight.random_draw import draw
from records.checks.tables import Expected, Facts, Table, logged, replays


def _is_as_drawn(sample: Sample) -> bool:
    listed = [
        str(run_id) for run_id in sample.drawn.order_by("position").values_list("run", flat=True)
    ]
    return listed == draw(sample.seed, sample.population.split(), len(listed))


SAMPLES = Table(
    "sample",
    Sample.objects.all(),
    stream=F("tenant__stream"),
    derived={
        "size": lambda sample: sample.drawn.count(),
        "runs": _is_as_drawn,
        "population_sha256": lambda sample: hashlib.sha256(sample.population.encode()).hexdigest(),
    },
)
MARKS = Table(
    "quality mark",
    QualityMark.objects.select_related("sampled__run__stream").annotate(
        sample=F("sampled__sample")
    ),
    stream=F("sampled__run__stream"),
)
DRAWS = Table(
    "draw of the action",
    ActionDraw.objects.select_related("run").prefetch_related("tenant__log"),
    derived={
        "fairness": lambda draw: draw.drawn == is_drawn(seed_of(draw.tenant.log, draw.day), draw),
        "tenant": lambda draw: draw.tenant_id == draw.run.tenant_id,
    },
)
ACTION_MARKS = Table(
    "quality mark",
    ActionMark.objects.select_related("draw__run__stream"),
    stream=F("draw__run__stream"),
)


@replays(Event.SAMPLE_DRAWN)
def _drawn(expected: Expected, entry: PlainEntry) -> None:
    facts = {"source": ""} | logged(entry, "seed", "size", "population_sha256")
    expected.row(SAMPLES, entry.subject_id).update(facts, runs=True, drawn_by_id=entry.actor_id)


@replays(Event.QUALITY_MARKED)
def _run_marked(expected: Expected, entry: PlainEntry) -> None:
    expected.row(MARKS, entry.subject_id).update(_mark(entry), sample=entry.content["sample"])


@replays(Event.ENTERED_IN_DRAW)
def _entered(expected: Expected, entry: PlainEntry) -> None:
    facts = logged(entry) | {"fairness": True, "tenant": True, "_marks": 0}
    expected.row(DRAWS, entry.subject_id).update(facts, awaits_check=facts["drawn"])


@replays(Event.ACTION_MARKED)
def _action_marked(expected: Expected, entry: PlainEntry) -> None:
    facts = expected.row(DRAWS, entry.content["action"])
    facts.update(awaits_check=False, _marks=facts["_marks"] + 1)
    mark = expected.row(ACTION_MARKS, entry.subject_id)
    mark.update(_mark(entry), draw_id=entry.content["action"], position=facts["_marks"])


def _mark(entry: PlainEntry) -> Facts:
    passed = entry.content["mark"] == "pass"
    by = {"person_id": entry.actor_id, "created_at": entry.at}
    return logged(entry, "reason") | by | {"passed": passed}


def erased_draw_findings(stream_ids: Collection[UUID]) -> Iterator[Finding]:
    """An erased run's entries still name the actions in the draw, and the seed gives the rest."""
    entries = Entry.objects.filter(stream__in=stream_ids, event=Event.ENTERED_IN_DRAW)
    rows = DRAWS.in_streams(stream_ids)
    fair = {(each.id, each.logged_in) for each in rows if DRAWS.derived["fairness"](each)}
    for action_id, stream_id in fair ^ set(entries.values_list("subject_id", "stream")):
        yield Finding(f"the draw of the erased action {action_id} differs from the log", stream_id)
