"""Compare what clients were told with what is stored. Each finding is a broken promise."""

import dataclasses
from collections import Counter
from collections.abc import Iterator

from benchmarks.faults.history import Gap, Row, Stored, Told

LARGE = 5000
# A user who is never erased, and so shows that a search of the files can find one.
STAYER = "notes-1"
POLICY = [
    {"name": "Messages", "action": "notify", "approvals": 0},
    {"name": "Refunds", "action": "refund", "approvals": 1},
    {
        "name": "Large refunds",
        "action": "refund",
        "approvals": 2,
        "when": [{"field": "/amount", "op": ">", "value": LARGE}],
    },
]


def check(told: Told, stored: Stored) -> list[str]:
    checks = (
        *(_kept, _saved_once, _differences_fit, _steps_kept, _released_once, _approved),
        *(_decided_once, _jobs_finished, _packs_verify, _erased),
    )
    findings = [finding for each in checks for finding in each(told, stored)]
    return findings + _mishaps(told, stored)


def check_recovery(told: Told, stored: Stored, gap: Gap) -> list[str]:
    """What was saved in the gap is lost by design, and what was released in it may be again."""
    outside = dataclasses.replace(
        told, saves=told.saves[: gap.first_save] + told.saves[gap.saves :]
    )
    findings = [*_kept(outside, stored), *_saved_once(told, stored), *_repeats(told, gap)]
    return findings + _mishaps(told, stored)


def _mishaps(told: Told, stored: Stored) -> list[str]:
    findings = [f"unexpected: {surprise}" for surprise in told.surprises]
    if stored.file_damage:
        findings.append(f"file damaged: {stored.file_damage}")
    return [*findings, f"log damaged: {stored.damage}"] if stored.damage else findings


def _repeats(told: Told, gap: Gap) -> Iterator[str]:
    earlier: dict[tuple[str, str], Row] = {}
    for go in told.gos:
        before = earlier.get((go["run_id"], go["name"]))
        earlier[go["run_id"], go["name"]] = go
        approvals = [
            each
            for each in told.decisions
            if each["action_id"] == go["action_id"] and each["decision"] != "reject"
            if gap.ended_at < each["at"] < go["at"]
        ]
        if gap.ended_at < go["at"] < gap.state_ended_at and not approvals:
            yield f"action released without approval in the recovered state: {go}"
        if not before:
            continue
        if not before["at"] < gap.ended_at < go["at"]:
            yield f"action released twice: {go}"
        elif not any(each["warned"] for each in approvals):
            yield f"action released again without a person who was told: {go}"
        elif before["idempotency_key"] != go["idempotency_key"]:
            yield f"action released again under a new idempotency key: {go}"


def _kept(told: Told, stored: Stored) -> Iterator[str]:
    rows = {row["checkpoint_id"]: row for row in stored.checkpoints}
    erased = {run for erasure in told.erasures for run in erasure["runs"]}
    for save in told.saves:
        if save["run"] in erased:
            continue
        row = rows.get(save["checkpoint_id"])
        if row is None:
            yield f"checkpoint lost: {save}"
        elif not save.items() <= row.items():
            yield f"checkpoint changed: told {save}, stored {row}"


def _saved_once(told: Told, stored: Stored) -> Iterator[str]:
    """A save that was never answered may be there or not, but not twice."""
    sent = Counter((run, sha256) for run, sha256 in told.sent.values())
    plain = [row for row in stored.checkpoints if not row["framework_id"]]
    saved = Counter((r["run"], r["sha256"]) for r in plain if r["kind"] == "saved")
    for run, sha256 in saved - sent:
        yield f"checkpoint duplicated: {run} holds {sha256} more often than it was sent"
    seqs: dict[str, list[int]] = {}
    for row in stored.checkpoints:
        seqs.setdefault(row["run"], []).append(row["seq"])
        if row["kind"] == "input" and row["seq"] != 1 and not row["framework_id"]:
            yield f"checkpoint duplicated: {row['run']} has a second input"
    for run, numbers in seqs.items():
        if sorted(numbers) != list(range(1, len(numbers) + 1)):
            yield f"checkpoints out of sequence: {run}"


def _differences_fit(told: Told, stored: Stored) -> Iterator[str]:
    """The client sends the whole state after any refusal, which would hide a wrong difference."""
    for code in sorted({"invalid", "idempotency_key_reused"} & set(told.differences)):
        yield f"difference refused: as {code}"


def _steps_kept(told: Told, stored: Stored) -> Iterator[str]:
    notes: dict[tuple[str, str], list[str]] = {}
    for row in stored.checkpoints:
        notes.setdefault((row["run"], row["framework_id"]), []).append(row["notes"])
    for step in told.steps:
        found = notes.get((step["run"], step["framework_id"]), [])
        if len(found) != 1:
            yield f"step {'duplicated' if found else 'lost'}: {step}"
        elif found != [step["notes"]]:
            yield f"step changed: {step}"


def _packs_verify(told: Told, stored: Stored) -> Iterator[str]:
    for pack in told.packs:
        if pack["problem"] or pack["proved"] != pack["runs"]:
            yield f"pack wrong: {pack}"


def _erased(told: Told, stored: Stored) -> Iterator[str]:
    in_files = stored.users_in_files
    if in_files is not None and STAYER not in in_files:
        yield "unexpected: the search of the files misses a user who is there"
    for erasure in told.erasures:
        if (status := stored.jobs.get(erasure["job_id"])) != "done":
            yield f"erasure unfinished: {erasure['job_id']} is {status}"
        elif set(erasure.get("answers", [])) != {410}:
            yield f"erasure left something: its runs or their pack answered, in {erasure}"
        if erasure["user_id"] in (in_files or ()):
            yield f"erasure left something: {erasure['user_id']} is in the database's files"
        for run_id in erasure["run_ids"]:
            for what in stored.erased.get(run_id, ["the whole run"]):
                yield f"erasure left something: {what}, for {run_id}"
    approved = {run_id for erasure in told.erasures for run_id in erasure["run_ids"]}
    yield from (f"erased unasked: {run_id}" for run_id in stored.erased.keys() - approved)


def _released_once(told: Told, stored: Stored) -> Iterator[str]:
    for what, names in {
        "go was said twice for": [go["action_id"] for go in told.gos],
        "the world saw twice": told.deeds,
        "the gated tool ran twice in": told.tool_runs,
        "the log has two releases of": [
            row["action_id"] for row in stored.actions for _ in range(row["releases"])
        ],
        "two attempts stand for": [
            row["idempotency_key"] for row in stored.actions if row["status"] != "failed"
        ],
    }.items():
        for name, count in Counter(names).items():
            if count > 1:
                yield f"action released twice: {what} {name}"
    done = {row["action_id"]: row["params"] for row in stored.actions if row["status"] == "done"}
    for go in told.gos:
        if done.get(go["action_id"]) != go["params"]:
            yield f"action lost: {go['action_id']} was carried out, and is not stored so"


def _approved(told: Told, stored: Stored) -> Iterator[str]:
    """By the reviewers' own account, and not by the server's count."""
    heard_at = {go["action_id"]: go["at"] for go in told.gos}
    for row in stored.actions:
        approvers = {
            decision["person"]
            for decision in told.decisions
            if decision["decision"] != "reject"
            and (decision["action_id"], decision["params"]) == (row["action_id"], row["params"])
            and decision["at"] < heard_at.get(row["action_id"], float("inf"))
        }
        if len(approvers) < _approvals_needed(row):
            yield f"action released without approval: {row}"


def _approvals_needed(action: Row) -> int:
    if action["name"] == "notify":
        return 0
    return 2 if action["params"]["amount"] > LARGE else 1


def _decided_once(told: Told, stored: Stored) -> Iterator[str]:
    """Reviewers repeat a request until it is answered, so both sides must be the same."""
    made = Counter((each["review_id"], each["person"], each["decision"]) for each in told.decisions)
    kept = Counter((review_id, person, kind) for review_id, person, kind in stored.decisions)
    yield from (f"decision lost: {decision}" for decision in made - kept)
    yield from (f"decision duplicated: {decision}" for decision in kept - made)


def _jobs_finished(told: Told, stored: Stored) -> Iterator[str]:
    """A later rollback of the same run cancels a job."""
    for job_id in told.jobs:
        if (status := stored.jobs.get(job_id, "lost")) not in ("done", "cancelled"):
            yield f"job unfinished: {job_id} is {status}"
    yield from (f"job duplicated: {job_id}" for job_id in stored.jobs.keys() - told.jobs.keys())
    hashes = {row["checkpoint_id"]: row["sha256"] for row in stored.checkpoints}
    due = Counter(
        (target, hashes.get(target))
        for job_id, target in told.jobs.items()
        if target and stored.jobs.get(job_id) == "done"
    )
    made = Counter(
        (row["source"], row["sha256"]) for row in stored.checkpoints if row["kind"] == "rolled_back"
    )
    for target, _ in (due - made) + (made - due):
        yield f"rollback wrong: the state of {target} was not appended once for each job"
