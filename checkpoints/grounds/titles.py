"""The one title of an action, for pages, lists and reports."""

from checkpoints.content.display.sentences import Wording
from checkpoints.content.grounds.titles import is_outdated, shorten, title_from
from checkpoints.content.parsing.values import Value, load
from checkpoints.models import Action
from checkpoints.visibility.masking import wording_of


def title_of(action: Action, wording: Wording | None = None, *, limit: int = 0) -> str:
    """The agent's summary, unless it has none or an edit has outdated it. It is masked."""
    claimed = load(action.claimed_params)
    params = load(action.edited_params) if action.edited_params else claimed
    wording = (wording or wording_of([action.run])).with_secrets_of(claimed, params)

    def masked(value: Value) -> Value:
        return wording.masker.lazily(value) if wording.masker else value

    name, summary = wording.text(action.name), wording.text(action.summary)
    if action.edited_params and is_outdated(summary, name, masked(claimed), masked(params)):
        summary = ""
    title = summary or title_from(name, masked(params))
    return shorten(title, limit) if limit else title
