"""The one title of an action, for pages, lists and reports."""

from checkpoints.content.display.sentences import Wording
from checkpoints.content.grounds.titles import is_outdated, shorten, title_from
from checkpoints.content.parsing.values import Value
from checkpoints.models import Action
from checkpoints.models.documents import Document
from checkpoints.visibility.masking import wording_of


def title_of(
    action: Action, wording: Wording | None = None, *, limit: int = 0, then: Document | None = None
) -> str:
    """The agent's summary, unless it has none or an edit has outdated it. It is masked.

    `then` holds the parameters of an earlier moment, for the title as it was.
    """
    first = action.document("claimed_params")
    last = then or (action.document("params") if action.is_edited else first)
    claimed, params = first.value, last.value
    wording = (wording or wording_of([action.run])).with_secrets_of(claimed, params)
    if then:
        wording = wording.with_secrets_of(action.document("params").value)

    def masked(value: Value) -> Value:
        return wording.masker.lazily(value) if wording.masker else value

    name, summary = wording.text(action.name), wording.text(action.summary)
    # Outlines may not show what an edit changed.
    if action.is_edited and (
        first.is_large
        or last.is_large
        or is_outdated(summary, name, masked(claimed), masked(params))
    ):
        summary = ""
    title = summary or title_from(name, masked(params))
    return shorten(title, limit) if limit else title
