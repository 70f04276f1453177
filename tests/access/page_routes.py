"""Who may open each page, and send each form."""

from tests.access.admin_routes import ADMIN_PAGES
from tests.access.doors import (
    ADMIN,
    EVERYONE,
    NO_ONE,
    OPERATOR,
    OUTSIDER,
    PEOPLE,
    READERS,
    REVEALER,
    REVIEWERS,
    STAFF,
    Door,
)

PAGES = {
    **ADMIN_PAGES,
    "accounts/login/": {
        "GET": Door(EVERYONE),
        "POST": Door(EVERYONE, {"login": "reviewer-1", "password": "wrong"}),
    },
    "accounts/logout/": {"GET": Door(EVERYONE), "POST": Door(EVERYONE)},
    "accounts/password/": {"GET": Door(PEOPLE), "POST": Door(PEOPLE)},
    "accounts/profile/": {"GET": Door(PEOPLE), "POST": Door(PEOPLE, {"time_zone": "UTC"})},
    "accounts/session/": {"GET": Door(EVERYONE)},
    "accounts/unsent/": {"POST": Door(PEOPLE)},
    "accounts/unsent/discard/": {"POST": Door(PEOPLE)},
    "accounts/code/": {"GET": Door(EVERYONE), "POST": Door(EVERYONE)},
    "accounts/authenticator/": {"GET": Door(PEOPLE), "POST": Door(PEOPLE)},
    # The walk's installation has no identity provider.
    **{f"accounts/sso/{page}": {"GET": Door(NO_ONE)} for page in ("", "connect/", "callback/")},
    "admin/sign-in/": {
        "GET": Door(ADMIN | OUTSIDER),
        "POST": Door(ADMIN | OUTSIDER, {"do": "require"}),
    },
    "first-run/{token}/": {"GET": Door(NO_ONE, at={"token": "slug"})},
    "": {"GET": Door(PEOPLE)},
    "queue.csv": {"GET": Door(READERS | OUTSIDER)},
    "queue/runs/{run_id}/": {
        "GET": Door(READERS),
        "POST": Door(REVIEWERS, {"do": "retry"}, at={"run_id": "failed_run_id"}),
    },
    "reviews/{review_id}/": {
        "GET": Door(READERS),
        "POST": Door(REVIEWERS, {"do": "approve", "digest": "{digest}"}),
    },
    "reviews/{review_id}/hand-over/": {
        "GET": Door(REVIEWERS),
        "POST": Door(REVIEWERS, {"to": "reviewer-2"}),
    },
    "reviews/{review_id}/edit/": {
        "GET": Door(REVIEWERS),
        "POST": Door(REVIEWERS, {"digest": "an older one", "reason": "Corrected"}),
    },
    "actions/{action_id}/": {
        "GET": Door(READERS),
        "POST": Door(REVIEWERS, {"do": "happened", "reason": "Seen"}),
    },
    "actions/{action_id}/content/": {"GET": Door(READERS)},
    "runs/{run_id}/reveal/": {"GET": Door(REVEALER), "POST": Door(REVEALER, {"reason": "Asked"})},
    "runs/{run_id}/mask/": {"POST": Door(READERS)},
    "runs/": {"GET": Door(READERS | OUTSIDER), "POST": Door(READERS | OUTSIDER, {"q": "u-17"})},
    "actions/": {
        "GET": Door(READERS | OUTSIDER),
        "POST": Door(READERS | OUTSIDER, {"where": "amount > 500"}),
    },
    "runs/list/": {
        "GET": Door(READERS | OUTSIDER),
        "POST": Door(READERS | OUTSIDER, {"references": "u-17"}),
    },
    "runs/{run_id}/": {"GET": Door(READERS)},
    # A selection opens only for whoever made it.
    **{
        f"selections/{{selection_id}}/{act}/": {
            "GET": Door({"reviewer"}),
            "POST": Door(
                {"reviewer"},
                {"reason": "Asked", "size": 1, "previewed_at": "{now}", "understood": "on"},
            ),
        }
        for act in ("hold", "export", "sample", "stop", "rollback")
    },
    "jobs/{job_id}/release/": {
        "POST": Door(REVIEWERS, {"reason": "Settled"}, at={"job_id": "hold_job_id"})
    },
    **{
        f"runs/{{run_id}}/{subject}export/": {"GET": Door(READERS), "POST": Door(READERS)}
        for subject in ("", "case/", "customer/", "user/")
    },
    "jobs/{job_id}/pack/": {"GET": Door(READERS, at={"job_id": "export_job_id"})},
    "runs/{run_id}/pick/": {"GET": Door(READERS)},
    "runs/{run_id}/case/": {"GET": Door(READERS)},
    "runs/{run_id}/customer/": {"GET": Door(READERS)},
    "runs/{run_id}/user/": {"GET": Door(READERS)},
    **{
        f"runs/{{run_id}}/{control}/": {"GET": Door(REVIEWERS), "POST": Door(REVIEWERS, form)}
        for control, form in {
            "stop": {"reason": "Hold on"},
            "resume": {"summary": "Mended"},
            "note": {"text": "Seen"},
            "references": {"case": "FR-1"},
            "restrict": {"people": "auditor-1"},
            "lift": {"reason": "A slip"},
        }.items()
    },
    "checkpoints/{checkpoint_id}/": {
        "GET": Door(READERS),
        "POST": Door(REVIEWERS, {"text": "Seen"}),
    },
    "checkpoints/{checkpoint_id}/download/": {"GET": Door(READERS)},
    "checkpoints/{checkpoint_id}/compare/": {"GET": Door(READERS)},
    "checkpoints/{checkpoint_id}/compare/download/": {"GET": Door(READERS)},
    "checkpoints/{checkpoint_id}/fork/": {
        "GET": Door(READERS),
        "POST": Door(REVIEWERS, {"run": "what-if"}),
    },
    "runs/{run_id}/checkpoints/": {"GET": Door(READERS)},
    "runs/{run_id}/rollback/": {
        "GET": Door(READERS, {"to": "{first_checkpoint_id}"}),
        "POST": Door(REVIEWERS, {"to": "{first_checkpoint_id}", "reason": "Again"}),
    },
    "rollbacks/{job_id}/": {"GET": Door(READERS, at={"job_id": "rollback_job_id"})},
    "holds/": {
        "GET": Door(READERS | OUTSIDER),
        "POST": Door(
            REVIEWERS | OUTSIDER, {"scope": "case", "reference": "FR-1", "reason": "Sued"}
        ),
    },
    "holds/{hold_id}/": {"GET": Door(READERS), "POST": Door(REVIEWERS, {"reason": "Settled"})},
    "runs/{run_id}/hold/": {
        "GET": Door(REVIEWERS),
        "POST": Door(REVIEWERS, {"what": "case-1", "reason": "Sued"}),
    },
    "erasures/": {"GET": Door(READERS | OUTSIDER)},
    "erasures/new/": {
        "GET": Door(REVIEWERS | OUTSIDER),
        "POST": Door(REVIEWERS | OUTSIDER, {"scope": "user_id", "reference": "u-17"}),
    },
    "erasures/{job_id}/receipt.csv": {"GET": Door(READERS, at={"job_id": "erasure_job_id"})},
    "runs/{run_id}/erase/": {
        "GET": Door(REVIEWERS),
        "POST": Door(REVIEWERS, {"previewed_at": "{now}", "reason": "Asked"}),
    },
    "runs/{run_id}/access-report/": {"GET": Door(READERS)},
    "runs/{run_id}/user/access-report/": {"GET": Door(READERS)},
    "admin/retention/": {
        "GET": Door(ADMIN | OUTSIDER),
        "POST": Door(ADMIN | OUTSIDER, {"days": 9}),
    },
    "recovery/": {"GET": Door(STAFF)},
    "recoveries/{recovery_id}/": {
        "GET": Door(STAFF),
        "POST": Door(REVIEWERS | ADMIN, {"reason": "Checked"}),
    },
    "log/verification/": {"GET": Door(STAFF | OUTSIDER), "POST": Door(STAFF | OUTSIDER)},
    "admin/webhooks/": {"GET": Door(ADMIN | OUTSIDER)},
    "admin/webhooks/new/": {
        "GET": Door(ADMIN | OUTSIDER),
        "POST": Door(ADMIN | OUTSIDER, {"address": "{receiver}/new", "events": "job.done"}),
    },
    **{
        f"admin/webhooks/{{webhook_id}}/{page}": {"GET": Door(ADMIN), "POST": Door(ADMIN, form)}
        for page, form in {
            "": {"do": "pause"},
            "change/": {"address": "{receiver}", "events": "job.done"},
            "secret/": {},
            "remove/": {},
        }.items()
    },
    "operator/status/": {"GET": Door(OPERATOR)},
    "log/": {"GET": Door(READERS | OUTSIDER)},
    "policy/": {"GET": Door(STAFF | OUTSIDER)},
    "policy/history/": {"GET": Door(STAFF | OUTSIDER)},
    **{
        route: {method: Door(REVIEWERS | ADMIN | OUTSIDER) for method in ("GET", "POST")}
        for route in ("policy/draft/", "policy/draft/rules/{key}/")
    },
    "policy/drafts/{draft_id}/": {
        "GET": Door(ADMIN | {"reviewer"}),
        "POST": Door(ADMIN | {"reviewer"}, {"do": "return"}),
    },
    "jobs/": {"GET": Door(STAFF | OUTSIDER)},
    "jobs/bulk/": {
        "GET": Door(REVIEWERS | ADMIN | OUTSIDER),
        "POST": Door(REVIEWERS | OUTSIDER),
    },
    "jobs/{job_id}/": {"GET": Door(READERS), "POST": Door(REVIEWERS, {"answer": "approve"})},
    "jobs/{job_id}/progress/": {"GET": Door(READERS)},
    "suspensions/": {
        "POST": Door(REVIEWERS | ADMIN, {"suspend-agent": "{agent_id}", "suspend-reason": "Bug"})
    },
    "suspensions/{agent_id}/lift/": {"POST": Door(REVIEWERS | ADMIN, {"reason": "Mended"})},
    "oversight/": {"GET": Door(READERS | OUTSIDER)},
    "oversight/draws/": {"GET": Door(READERS | OUTSIDER)},
    "oversight/replays/": {"GET": Door(READERS | OUTSIDER)},
    "selections/{selection_id}/replay/": {
        "GET": Door(REVEALER, at={"selection_id": "revealers_selection_id"}),
        "POST": Door(REVEALER, {"reason": "New"}, at={"selection_id": "revealers_selection_id"}),
    },
    "actions/{action_id}/replay/": {
        "GET": Door(REVEALER),
        "POST": Door(REVEALER, {"reason": "New"}),
    },
    "replays/{replay_id}/": {
        "GET": Door(READERS),
        "POST": Door(
            REVIEWERS, {"do": "accept", "reason": "Sound"}, at={"replay_id": "done_replay_id"}
        ),
    },
    "replays/{replay_id}/progress/": {"GET": Door(READERS)},
    "replays/{replay_id}/report/": {"GET": Door(READERS, at={"replay_id": "done_replay_id"})},
    "replays/{replay_id}/cases/{case_id}/": {"GET": Door(READERS)},
    "oversight/samples/": {
        "GET": Door(READERS | OUTSIDER),
        "POST": Door(
            REVIEWERS | OUTSIDER, {"since": "2020-01-01", "until": "2999-01-01", "size": 1}
        ),
    },
    "oversight/samples/{sample_id}/": {
        "GET": Door(READERS),
        "POST": Door(REVIEWERS, {"run": "{sampled_id}", "mark": "pass", "reason": "Sound"}),
    },
    "oversight/samples/{sample_id}/population/": {"GET": Door(READERS)},
}
