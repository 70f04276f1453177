from checkpoints.desk.queries import Queue


def is_queued_for(person, run):
    """Whether the person's queue lists the run, or one of its reviews, actions or jobs."""
    queue = Queue(person, run.tenant)
    subjects = queue.subjects(queue.items(0, 10_000)).values()
    return any(each == run or getattr(each, "run_id", None) == run.id for each in subjects)
