"""The versions of agents that were accepted or refused after a replay."""

from checkpoints.content.diffs.actions import Reading
from checkpoints.content.display.phrases import count
from checkpoints.models import Replay
from checkpoints.replays.queries.replays import progress_of, replays_for
from checkpoints.visibility.masking import masked
from records.report.structure import Column, Row, Scope, Section, Table

_FIGURES = (
    Column("started", "Replays started", "Times that past decisions were put to a new version."),
    Column("accepted", "Versions accepted", "Replays whose version a reviewer accepted."),
    Column("refused", "Versions refused", "Replays whose version a reviewer refused."),
)
_SIGN_OFFS = (
    *(Column("agent", "Agent"), Column("version", "Version"), Column("decision", "Decision")),
    *(Column("by", "By"), Column("at", "At"), Column("found", "What the replay found")),
    Column("reason", "Reason"),
)


def replays_section(scope: Scope) -> Section:
    section = Section("replays", "New versions of agents")
    replays = replays_for(scope.person).filter(tenant=scope.tenant)
    now, before = (
        {
            "started": replays.filter(period.holds("job__created_at")).count(),
            **{
                key: replays.filter(period.holds("sign_off__created_at"), accepted=yes).count()
                for key, yes in (("accepted", True), ("refused", False))
            },
        }
        for period in scope.periods
    )
    section.compare(_FIGURES, now, before)
    signed = replays.filter(scope.period.holds("sign_off__created_at"))
    rows = [_sign_off(each, scope, section) for each in signed.order_by("sign_off__created_at")]
    note = "Cases are counted as far as you may see their runs, and without those erased since."
    section.tables.append(Table("sign_offs", "Each sign-off", _SIGN_OFFS, rows, note))
    return section


def _sign_off(replay: Replay, scope: Scope, section: Section) -> Row:
    assert replay.sign_off is not None
    progress = progress_of(replay, scope.person)
    counts = (f"{n:,} {verdict.replace('_', ' ')}" for verdict, n in progress.counts.items() if n)
    found = [f"{count(progress.cases, 'case')}: {', '.join(counts) or 'all were erased'}."]
    found += [f"{it.sentence}: {n:,}." for it in Reading if (n := progress.readings[it])]
    agent, version = masked(replay.agent.name), masked(replay.version, replay.job) or "Not stated"
    if replay.accepted and (repeats := progress.readings[Reading.REPEATS_REJECTED]):
        section.alerts.append(
            f"A version of {agent} was accepted that still did what was rejected, "
            f"in {count(repeats, 'case')}."
        )
    cells = {
        "agent": agent,
        "version": version,
        "decision": "Accepted" if replay.accepted else "Refused",
        "by": replay.sign_off.asked_by.username,
        "at": replay.sign_off.created_at,
        "found": "\n".join(found),
        "reason": masked(replay.sign_off.reason),
    }
    return Row(cells, url=replay.get_absolute_url())
