"""Name a run's references by position in URLs and forms, which keeps their text out of both."""

from typing import NamedTuple

from checkpoints.models import Run
from checkpoints.search.queries.references import noun_of, references_of
from checkpoints.visibility.masking import shown


class Choice(NamedTuple):
    scope: str
    reference: str
    words: str
    agent: str = ""


def choices_of(run: Run, *scopes: str) -> dict[str, Choice]:
    words = "This run, with any forks"
    if run.origin_id:
        words = "This fork, with the run that it was made from and any other forks"
    choices = {"run": Choice("run", str(run.id), words)}
    for scope in scopes:
        for number, reference in enumerate(references_of(run, scope), 1):
            words = f"Every run of the {noun_of(scope)} {shown(reference)}"
            choices[f"{scope}-{number}"] = Choice(scope, reference, words)
    return choices


def user_at_its_agent(run: Run) -> Choice:
    """Each agent has its own terms, so one `user_id` may stand for different people."""
    words = f"Only the runs of {shown(run.agent.name)} for the user {shown(run.user_id)}"
    return Choice("user_id", run.user_id, words, run.agent.name)
