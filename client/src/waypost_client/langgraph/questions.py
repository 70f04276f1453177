"""Ask an officer. Only the answer that Waypost has lets the graph go on."""

from waypost_client.langgraph.pauses import NO_LEASE, park
from waypost_client.langgraph.tasks import Task, key_for
from waypost_client.results import Review
from waypost_client.run import LONGEST_LABEL
from waypost_client.runtime import complete


def ask(question: str, *, summary: str | None = None) -> str | None:
    """An officer's answer, or None if they approved without one. Until then the graph waits."""
    return complete(answer_to(Task(is_async=False), question, summary))


async def aask(question: str, *, summary: str | None = None) -> str | None:
    """As `ask`, for an async node."""
    return await answer_to(Task(is_async=True), question, summary)


async def answer_to(task: Task, question: str, summary: str | None) -> str | None:
    question, invocation = question.strip(), task.invocation
    call = task.count("question", question)
    positions = await task.saved_positions()
    wording = 1

    async def request(lease: str | None) -> Review:
        with invocation.changing_lease():
            review = await task.threads.routes.request_review(
                invocation.run_id,
                summary or question[:LONGEST_LABEL],
                question=question,
                key=key_for("question", positions, call, wording),
                lease=lease,
            )
            if review.status != "approved":
                invocation.lease = None
        return review

    while True:
        review = await invocation.under_lease(task.threads.runtime, request)
        if review.status != "approved":
            park("A question needs an answer.", review)
        if (review.question or "").split() == question.split():
            break
        wording += 1  # that answer was to another question, asked at the same point
    if invocation.lease is None:
        # The run is ready now, and whoever takes its lease goes on from here.
        park(NO_LEASE)
    return review.answer
