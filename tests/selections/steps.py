"""Select runs as a list's page does, and send the form of the preview."""

from uuid import UUID

from checkpoints.search.queries.selections import Match, Source, select
from checkpoints.search.services.selections import save_selection
from tests.cast import do_jobs
from tests.pages.filling import fields


def match(run, seq=None, action=None):
    return Match(UUID(run.run_id), seq, action and UUID(action.action_id))


def previewed(person, act, *rows, source=Source.SEARCH, references=None):
    """The address of the preview. A row is a run or a `match`."""
    matches = [row if isinstance(row, Match) else match(row) for row in rows]
    selection = select(person.tenant, person.row, source, matches)
    return f"/selections/{save_selection(selection, references, actor=person.row).id}/{act}/"


def send(person, address, seen=None, **typed):
    """Where the form leads, once any job that needs no second person is done."""
    typed = {"reason": "Complaint 17", "understood": "on", **typed}
    answer = person.client.post(address, fields(seen or person.client.get(address)) | typed)
    assert answer.status_code == 302, answer.text
    do_jobs()
    return answer.url


def outcomes(person, address):
    items = person.get(f"{address.strip('/')}/items").expect(200).results
    return {item.run_id: item.outcome for item in items}


def restrict(person, run, reader="reviewer-2"):
    person.post(f"runs/{run.run_id}/grants", people=[reader]).expect(200)
