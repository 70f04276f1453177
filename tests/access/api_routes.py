"""Who may call each route under /api/v1."""

from tests.access.doors import (
    ADMIN,
    AGENT,
    CANDIDATE,
    EVERYONE,
    OTHER_AGENT,
    OUTSIDER,
    READERS,
    REVEALER,
    REVIEWERS,
    STAFF,
    Door,
)

REASON = {"reason": "Checked"}
READ = {"GET": Door(READERS | AGENT)}
LIST = Door(READERS | AGENT | OTHER_AGENT | CANDIDATE | OUTSIDER)
BULK = {"operation": "stop", "agent": "fraud-triage"}
WHOM = {"scope": "customer", "reference": "C-1"}
FAILED = {"run_id": "failed_run_id"}
THREAD = {"user_id": "u-17", "run": "thread"}

API = {
    "schema": {"GET": Door(EVERYONE)},
    "docs": {"GET": Door(EVERYONE)},
    "agent": {"GET": Door(AGENT | OTHER_AGENT | CANDIDATE)},
    "checkpoints": {"GET": LIST, "POST": Door(AGENT | OTHER_AGENT, {"user_id": 1, "state": 1})},
    "checkpoints/{checkpoint_id}": READ,
    "checkpoints/{checkpoint_id}/state": {"GET": Door(REVEALER | AGENT)},
    "checkpoints/{checkpoint_id}/diff": READ,
    "checkpoints/{checkpoint_id}/restore": {"POST": Door(AGENT, {"user_id": "u-17"})},
    "checkpoints/{checkpoint_id}/forks": {"POST": Door(REVIEWERS | AGENT, {"run": "fork"})},
    "runs": {"GET": LIST},
    "runs/resume": {"POST": Door(AGENT | OTHER_AGENT, {"user_id": "u-17"})},
    "runs/{run_id}": READ,
    "runs/{run_id}/actions": {
        **READ,
        "POST": Door(AGENT, {"lease": "{lease}", "key": "sms", "name": "sms"}),
    },
    "runs/{run_id}/holds": {"GET": Door(READERS), "POST": Door(REVIEWERS, REASON)},
    "runs/{run_id}/erasure": {
        "GET": Door(REVIEWERS, at=FAILED),
        "POST": Door(REVIEWERS, REASON, at=FAILED),
    },
    "holds/{hold_id}": {"GET": Door(READERS)},
    "holds/{hold_id}/release": {"GET": Door(READERS), "POST": Door(REVIEWERS, REASON)},
    "tenants/{slug}/actions": {"GET": Door(READERS)},
    "tenants/{slug}/holds": {"GET": Door(READERS), "POST": Door(REVIEWERS, WHOM | REASON)},
    "tenants/{slug}/holds/previews": {"POST": Door(REVIEWERS, WHOM)},
    "tenants/{slug}/hold-jobs/previews": {"POST": Door(REVIEWERS, {"run_ids": []})},
    "tenants/{slug}/hold-jobs": {"POST": Door(REVIEWERS, {"run_ids": [], **REASON})},
    "jobs/{job_id}/release": {
        "GET": Door(READERS, at={"job_id": "hold_job_id"}),
        "POST": Door(REVIEWERS, REASON, at={"job_id": "hold_job_id"}),
    },
    "tenants/{slug}/oversight-report": {"GET": Door(READERS)},
    "tenants/{slug}/draws": {"GET": Door(READERS)},
    "actions/{action_id}/quality-marks": {"POST": Door(REVIEWERS, REASON | {"passed": True})},
    "tenants/{slug}/samples": {"POST": Door(REVIEWERS, {"run_ids": [], "size": 1})},
    "tenants/{slug}/erasures": {"POST": Door(REVIEWERS, WHOM | REASON)},
    "tenants/{slug}/erasures/previews": {"POST": Door(REVIEWERS, WHOM)},
    "tenants/{slug}/retention": {"GET": Door(STAFF), "PUT": Door(ADMIN, {"days": 30})},
    "tenants/{slug}/retention/previews": {"POST": Door(REVIEWERS | ADMIN, {"days": 30})},
    "tenants/{slug}/searches": {"POST": Door(READERS, {"text": "u-17"})},
    "runs/{run_id}/exports": {"POST": Door(READERS)},
    "tenants/{slug}/exports": {"POST": Door(READERS, {"references": "u-17"})},
    "jobs/{job_id}/pack": {"GET": Door(READERS, at={"job_id": "export_job_id"})},
    "runs/{run_id}/events": {"GET": Door(READERS)},
    "runs/{run_id}/reviews": {"POST": Door(REVIEWERS | AGENT, {"summary": "Go on?"})},
    "runs/{run_id}/finish": {"POST": Door(AGENT, {"outcome": "finished"})},
    "runs/{run_id}/plan": {**READ, "POST": Door(AGENT, {"plan": []})},
    "runs/{run_id}/retries": {"POST": Door(REVIEWERS | AGENT, at=FAILED)},
    "runs/{run_id}/wake": {"POST": Door(REVIEWERS)},
    "runs/{run_id}/dismissal": {"POST": Door(REVIEWERS, REASON, at=FAILED)},
    "runs/{run_id}/grants": {"POST": Door(REVIEWERS, {"people": ["reviewer-2"]})},
    "runs/{run_id}/lifts": {"POST": Door(REVIEWERS, REASON)},
    "runs/{run_id}/conversation": {"GET": Door(READERS)},
    "runs/{run_id}/notes": {"GET": Door(READERS), "POST": Door(REVIEWERS, {"text": "Seen"})},
    "runs/{run_id}/references": {"POST": Door(REVIEWERS, {"case": "FR-2"})},
    "runs/{run_id}/stop": {"POST": Door(REVIEWERS, REASON)},
    "runs/{run_id}/rollbacks": {
        "POST": Door(REVIEWERS, {"checkpoint_id": "{first_checkpoint_id}", **REASON})
    },
    "actions/{action_id}": READ,
    "actions/{action_id}/grounds": {"GET": Door(READERS)},
    "actions/{action_id}/result": {"POST": Door(REVIEWERS | AGENT, {"ok": True, **REASON})},
    "actions/{action_id}/settlement": {"POST": Door(REVIEWERS, {"ok": True, **REASON})},
    "actions/{action_id}/dismissal": {"POST": Door(REVIEWERS, REASON)},
    "reviews": {"GET": LIST},
    "reviews/{review_id}": READ,
    "reviews/{review_id}/params": {"GET": Door(REVEALER)},
    "reviews/{review_id}/decisions": {
        "POST": Door(REVIEWERS, {"digest": "{digest}", "decision": "approve"})
    },
    "reviews/{review_id}/withdrawal": {"POST": Door(AGENT)},
    "reviews/{review_id}/handover": {"POST": Door(REVIEWERS, {"to": "reviewer-2"})},
    "reviews/{review_id}/assignment": {"POST": Door(REVIEWERS), "DELETE": Door(REVIEWERS)},
    "langgraph/invocations": {"POST": Door(AGENT | OTHER_AGENT, THREAD)},
    "langgraph/steps": {
        "GET": Door(AGENT | OTHER_AGENT | CANDIDATE),
        "POST": Door(AGENT | OTHER_AGENT, {**THREAD, "state": {}, "framework_id": "1"}),
    },
    "langgraph/histories": {
        "POST": Door(AGENT | OTHER_AGENT | CANDIDATE, {**THREAD, "channels": []})
    },
    "langgraph/deletions": {"POST": Door(AGENT | OTHER_AGENT, THREAD)},
    "tenants/{slug}/replays": {"POST": Door(REVEALER, {"run_ids": ["{run_id}"], **REASON})},
    "replays/{replay_id}": {"GET": Door(READERS | CANDIDATE)},
    "replays/{replay_id}/cases": {"GET": Door(READERS | CANDIDATE)},
    "replays/{replay_id}/cases/{case_id}": {"GET": Door(READERS | CANDIDATE)},
    "replays/{replay_id}/cases/{case_id}/lookups": {
        "POST": Door(CANDIDATE, {"name": "card", "arguments": {}})
    },
    "replays/{replay_id}/cases/{case_id}/live-calls": {"POST": Door(CANDIDATE, {"name": "card"})},
    "replays/{replay_id}/version": {"POST": Door(CANDIDATE, {"version": "v2"})},
    "replays/{replay_id}/cancel": {"POST": Door(REVIEWERS)},
    "replays/{replay_id}/sign-off": {
        "POST": Door(REVIEWERS, {"accepted": True, **REASON}, at={"replay_id": "done_replay_id"})
    },
    "jobs": {"GET": Door(STAFF | OUTSIDER)},
    "jobs/{job_id}": {"GET": Door(READERS)},
    "jobs/{job_id}/items": {"GET": Door(READERS)},
    "jobs/{job_id}/description": {"GET": Door(READERS, at={"job_id": "erasure_job_id"})},
    "jobs/{job_id}/approval": {"POST": Door(REVIEWERS)},
    "jobs/{job_id}/cancellation": {"POST": Door(REVIEWERS | ADMIN, at={"job_id": "policy_job_id"})},
    "tenants/{slug}/policy": {"GET": Door(STAFF), "PUT": Door(ADMIN, {"rules": []})},
    "tenants/{slug}/policy/versions": {"GET": Door(STAFF)},
    "tenants/{slug}/policy/previews": {"POST": Door(REVIEWERS, {"rules": []})},
    "tenants/{slug}/seals": {"GET": Door(READERS)},
    "tenants/{slug}/proofs/inclusion": {"GET": Door(READERS, {"index": 0})},
    "tenants/{slug}/proofs/consistency": {"GET": Door(READERS, {"old_size": 1})},
    "tenants/{slug}/feed": {"GET": Door(READERS)},
    "tenants/{slug}/verification": {"GET": Door(STAFF), "POST": Door(STAFF)},
    "tenants/{slug}/four-eyes": {"PUT": Door(ADMIN, {"on": False, **REASON})},
    "tenants/{slug}/bulk-jobs/previews": {"POST": Door(REVIEWERS, BULK)},
    "tenants/{slug}/bulk-jobs": {
        "POST": Door(REVIEWERS, {**BULK, "previewed_at": "{now}", **REASON})
    },
    "tenants/{slug}/agents/{name}/suspension": {"POST": Door(REVIEWERS | ADMIN, REASON)},
    "tenants/{slug}/agents/{name}/reinstatement": {"POST": Door(REVIEWERS | ADMIN, REASON)},
}
