import hashlib

from django.db.models import F

from audit.models import Entry
from checkpoints.events import Event
from checkpoints.models import QualityMark, Sample
from checkpoints.oversight.random_draw import draw
from records.checks.tables import Expected, Table, logged, replays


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


@replays(Event.SAMPLE_DRAWN)
def _drawn(expected: Expected, entry: Entry) -> None:
    facts = {"source": ""} | logged(entry, "seed", "size", "population_sha256")
    expected.row(SAMPLES, entry.subject_id).update(facts, runs=True, drawn_by_id=entry.actor_id)


@replays(Event.QUALITY_MARKED)
def _marked(expected: Expected, entry: Entry) -> None:
    expected.row(MARKS, entry.subject_id).update(
        logged(entry, "reason", "sample"),
        passed=entry.content["mark"] == "pass",
        person_id=entry.actor_id,
        created_at=entry.at,
    )
