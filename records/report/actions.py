"""How many actions were asked for, and what became of them. The database does the counting."""

from collections import Counter, defaultdict

from django.db.models import Case, Count, F, Q, QuerySet, UUIDField, Value, When

from checkpoints.content.masking.masker import mask_text
from checkpoints.models import Action, Run
from checkpoints.visibility.masking import secrets_by_run
from records.report.periods import Period
from records.report.structure import Column, Row, Scope, Section, Table, batches, compared_rows

Status = Action.Status
_HELD_BACK = (Status.DENIED, Status.REJECTED, Status.VOID, Status.WAITING)

NAME = Column("name", "Action")
ASKED = Column("asked", "Asked for", "Every attempt at an action: freed, denied or sent to people.")
OUTCOMES = (
    Column("freed", "Freed", "The policy let it go ahead without a person."),
    Column("denied", "Denied", "The policy refused it outright."),
    Column("approved", "Approved", "It got all its approvals, as the agent asked for it."),
    Column("edited", "Edited", "It got all its approvals, after a reviewer changed it."),
    Column("rejected", "Rejected", "A reviewer refused it."),
    Column("void", "Void", "It was called off before it went out, as by a stop or a new message."),
    Column("waiting", "Waiting", "It still needs an approval."),
)
DONE = Column("done", "Done", "It went ahead, and is recorded as having happened.")
_RESULTS = (
    DONE,
    Column("approved_failed", "Approved but failed", "Approved or edited, but it did not happen."),
    Column("freed_failed", "Freed but failed", "Freed, but it did not happen."),
    Column("no_result", "No result", "Not picked up or reported yet, or its two results differ."),
)


def actions_in(scope: Scope, period: Period) -> QuerySet[Action]:
    """Each has one `outcome`, and one `ending` if it went ahead: the keys of the columns above."""
    outcome = Case(
        When(status__in=_HELD_BACK, then=F("status")),
        When(approvals_needed=0, then=Value("freed")),
        When(encrypted_edited_params=b"", then=Value("approved")),
        default=Value("edited"),
    )
    unsettled = Q(status__in=[Status.APPROVED, Status.RELEASED]) | Q(disputed_at__isnull=False)
    ending = Case(
        When(unsettled, then=Value("no_result")),
        When(status=Status.DONE, then=Value("done")),
        When(status=Status.FAILED, approvals_needed=0, then=Value("freed_failed")),
        When(status=Status.FAILED, then=Value("approved_failed")),
        default=Value(""),
    )
    rows = Action.objects.filter(scope.runs("run__"), period.holds("claimed_at"))
    return rows.filter(tenant=scope.tenant).annotate(outcome=outcome, ending=ending)


def actions_section(scope: Scope) -> Section:
    about = (
        "The actions asked for in the period, as they stand now. Freed, denied, approved, edited, "
        "rejected, void and waiting add up to all. Those that were freed, approved or edited are "
        "then done, failed or without a result."
    )
    section = Section("actions", "Actions", about)
    now, before = (_by_name(actions_in(scope, period)) for period in scope.periods)
    columns = (ASKED, *OUTCOMES, *_RESULTS)
    whole, whole_before = (
        {each.key: sum(row[each.key] for row in counts.values()) for each in columns}
        for counts in (now, before)
    )
    section.compare(columns, whole, whole_before)
    if rows := compared_rows((NAME, *columns), now, before):
        rows.append(Row({"name": "All actions", **whole}, whole_before, is_total=True))
    section.tables.append(Table("by_name", "By name", (NAME, *columns), rows))
    return section


def _by_name(actions: QuerySet[Action]) -> dict[tuple[str], Counter[str]]:
    # A name is masked as its run is, so a run that holds a secret is counted apart.
    secretive = Case(
        When(~Q(run__encrypted_secret_list=b""), then=F("run")), output_field=UUIDField()
    )
    groups = actions.values_list("name", "outcome", "ending", secretive).annotate(n=Count("id"))
    counts: dict[tuple[str], Counter[str]] = defaultdict(Counter)
    for batch in batches(groups.iterator(500)):
        secrets = secrets_by_run(Run.objects.filter(id__in={row[3] for row in batch} - {None}))
        for name, outcome, ending, run_id, number in batch:
            shown = mask_text(name, known=secrets.get(run_id, ()))
            counts[shown,].update(dict.fromkeys(["asked", outcome, ending], number))
    return dict(sorted(counts.items(), key=lambda each: (-each[1]["asked"], each[0])))
