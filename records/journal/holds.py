"""Journal and replay holds. A hold's reason is content, so the journal does not keep it."""

from audit.columns import columns
from audit.models import Entry
from audit.recording import open_stream
from checkpoints.content.parsing.search_terms import whole
from checkpoints.models import Hold, Run
from records.events import Event
from records.journal.kinds import REASON, Facts, Step, journaled
from records.journal.runs import describe_run
from records.queries.holds import find_lost_references, hashed_term, root_of


def _describe(entry: Entry) -> Facts:
    hold = Hold.objects.get(id=str(entry.subject_id))
    if hold.run:
        # A hold keeps the whole family, and a fork that was made in the gap is lost.
        return describe_run(entry, Run.objects.get(id=root_of(hold.run))) | {"scope": hold.scope}
    if entry.event == Event.HOLD_RELEASED:
        return {"scope": hold.scope}
    term = hashed_term(entry.log, hold.scope, hold.reference)
    return {"scope": hold.scope, "term": term.decode()}


@journaled({Event.HOLD_PLACED: "Placed a hold"}, describe=_describe)
def _place(step: Step) -> None:
    event, tenant = step.event, step.tenant
    assert event.subject_id is not None
    hold = Hold(id=event.subject_id, tenant=tenant, scope=step.facts["scope"], run=step.run)
    hold.placed_by, hold.placed_at = event.person, event.at
    content = {}
    if step.run:
        hold.stream = step.run.stream
    else:
        hold.stream = open_stream(tenant.log_id, "hold", id=hold.id)
        hold.term = step.facts["term"].encode()
        if reference := next(find_lost_references(hold), ""):
            hold.reference = reference if hold.scope == Hold.Scope.USER else reference.strip()
            hold.term = whole(reference)
        else:
            content["term"] = step.facts["term"]
    hold.reason, event.about = REASON, f"On a {hold.get_scope_display()}"
    hold.save(force_insert=True)
    row = columns(hold, "tenant_id", "scope", "run_id", "reference", "placed_at", "placed_by_id")
    step.record(hold.stream, what=hold.what, row=row, **content)


@journaled({Event.HOLD_RELEASED: "Released a hold"}, describe=_describe)
def _release(step: Step) -> None:
    hold: Hold = step.subject(Hold)
    step.event.about = f"On a {hold.get_scope_display()}"
    if not hold.released_at:
        hold.released_by, hold.released_at = step.event.person, step.event.at
        hold.release_reason = REASON
        hold.save()
        step.record(hold.stream, what=hold.what, row=columns(hold, "released_at", "released_by_id"))
