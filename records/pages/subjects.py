"""Name a run's references by position in URLs and forms, which keeps their text out of both."""

from typing import NamedTuple

from checkpoints.models import Run
from checkpoints.search.queries.references import references_of
from checkpoints.visibility.masking import shown


class Choice(NamedTuple):
    scope: str
    reference: str
    words: str


def choices_of(run: Run, *scopes: str) -> dict[str, Choice]:
    choices = {"run": Choice("run", str(run.id), "This run, with its forks")}
    for scope in scopes:
        if scope == "user_id":
            words = f"Every run of {shown(run.agent.name)} for the user {shown(run.user_id)}"
            choices[scope] = Choice(scope, run.user_id, words)
            continue
        for number, reference in enumerate(references_of(run, scope), 1):
            words = f"Every run of the {scope} {shown(reference)}"
            choices[f"{scope}-{number}"] = Choice(scope, reference, words)
    return choices
