from enum import StrEnum
from typing import Any, Self


class Event(StrEnum):
    """Each event's stored name and sentence. With an icon, it has a row of its own on timelines.

    The sentence follows the actor's name on the Log page, and draws on the entry's content. A read
    may say more exactly what was done, under `did`.
    """

    label: str
    icon: str
    tone: str

    def __new__(cls, name: str, label: str = "", icon: str = "", tone: str = "") -> Self:
        event = str.__new__(cls, name)
        event._value_, event.label, event.icon, event.tone = name, label, icon, tone
        return event

    def heading(self, facts: dict[str, Any]) -> str:
        """The sentence for a run's own pages, without "the run" or the details after a colon."""
        words = self.label.replace(" the run", "").partition(": ")[0]
        return (words[0].upper() + words[1:]).format_map(facts)

    RUN_STARTED = "run.started", "started the run"
    RUN_RESUMED = "run.resumed", "resumed the run at checkpoint {seq}"
    RUN_FINISHED = "run.finished", "finished the run", "flag", "success"
    RUN_FAILED = "run.failed", "reported the run as failed", "x", "danger"
    RUN_RETRIED = "run.retried", "retried the run from checkpoint {seq}", "retry"
    RUN_STOPPED = "run.stopped", "stopped the run at checkpoint {seq}", "stop", "danger"
    RUN_PAUSED = "run.paused", "paused at {node} for input, with no review: {prompt}", "pause"
    RUN_WOKEN = "run.woken", "marked the run ready for a worker", "play"
    RUN_RECOVERED = (
        "run.recovered",
        "recovered the run from a backup at checkpoint {seq}; any later steps are lost",
        "alert",
        "warning",
    )
    REBUILT = (
        "run.rebuilt",
        "found damage in the stored {what}, and made a new copy from the checkpoints",
        "alert",
        "danger",
    )
    STOP_LIFTED = "run.stop_lifted", "lifted the stop, as a person had after the backup", "play"
    RUN_FORKED = "run.forked", "forked the run at checkpoint {seq}", "fork"
    FAILURE_DISMISSED = "run.failure_dismissed", "left the run failed", "minus"
    RUN_RESTRICTED = "run.restricted", "restricted the run to {people}", "lock"
    ACCESS_GRANTED = "run.access_granted", "gave {people} access to the restricted run", "key"
    ACCESS_ENDED = "run.access_ended", "ended {username}’s access to the restricted run"
    RESTRICTION_LIFTED = "run.restriction_lifted", "lifted the restriction{how}", "eye", "warning"
    NOTE_ADDED = "run.note_added", "added a note", "message", "accent"
    REFERENCE_ADDED = "run.reference_added", "filed the run under the {name} {value}", "plus"
    ROLLBACK_ASKED = "run.rollback_asked", "asked for a rollback to checkpoint {seq}", "undo"

    CHECKPOINT_SAVED = "checkpoint.saved", "saved checkpoint {seq}"
    CHECKPOINT_RESTORED = "checkpoint.restored", "restored checkpoint {source_seq} as {seq}"
    WRITES_SAVED = "checkpoint.writes_saved", "saved part of a step"
    CHECKPOINTS_HIDDEN = "checkpoint.hidden", "hid {count} of its checkpoints from itself"
    ROLLED_BACK = "run.rolled_back", "rolled back to checkpoint {source_seq}, as checkpoint {seq}"

    ACTION_CLAIMED = "action.claimed", "claimed the action {name}"
    ACTION_RELEASED = "action.released", "picked up the action {name}"
    ACTION_DONE = "action.done", "recorded the action {name} as done", "check", "success"
    ACTION_FAILED = "action.failed", "recorded that the action {name} did not happen", "x", "danger"
    ACTION_VOIDED = (
        "action.voided",
        "voided the unused approval of the action {name}: {why}",
        "minus",
    )
    ACTION_REPLAYED = "action.replayed", "got the recorded result of the action {name}", "copy"
    KEY_BOUND = "action.key_bound", "claimed the action {name} again, after going back past it"
    ACTION_DRY_RUN = "action.dry_run", "would have done the action {name}, were this not a fork"
    ACTION_DISPUTED = (
        "action.disputed",
        "reported a different result for the action {name}",
        "alert",
        "danger",
    )
    ACTION_CONFIRMED = "action.confirmed", "confirmed the outcome of the action {name}", "check"
    DISPUTE_SETTLED = (
        "action.dispute_settled",
        "settled the dispute about the action {name}",
        "check",
    )
    DISPUTE_DISMISSED = "action.dispute_dismissed", "looked into the two results of {name}", "check"

    REVIEW_ASKED = "review.asked", "asked for a review of {about}", "pause", "warning"
    REVIEW_APPROVED = "review.approved", "approved {about}", "check", "success"
    REVIEW_EDITED = "review.edited", "edited and approved {about}", "edit", "success"
    REVIEW_REJECTED = "review.rejected", "rejected {about}", "x", "danger"
    REJECTED_AGAIN = (
        "review.rejected_again",
        "rejected {about}, as a person had after the backup",
        "x",
        "danger",
    )
    REVIEW_ANSWERED = "review.answered", "answered the agent's question", "message", "success"
    REVIEW_WITHDRAWN = "review.withdrawn", "withdrew the review of {about}", "minus"
    REVIEW_VOIDED = "review.voided", "voided the review of {about}: {why}", "minus"
    REVIEW_REOPENED = "review.reopened", "reopened the review of {about}: {why}", "pause", "warning"
    REVIEW_TAKEN = "review.taken", "took the review of {about}"
    REVIEW_HANDED = "review.handed", "handed the review of {about} to {to}", "person"
    REVIEW_PASSED_ON = (
        "review.passed_on",
        "passed {about} on to {teams}, so the edit counts as no approval",
        "people",
    )
    REVIEW_RETURNED = "review.returned", "put the review of {about} back in the queue"
    REVIEW_ESCALATED = (
        "review.escalated",
        "escalated the overdue review of {about}",
        "clock",
        "warning",
    )

    POLICY_DRAFTED = "policy.drafted", "asked for a draft of the policy to be proposed"
    POLICY_DRAFT_RETURNED = "policy.draft_returned", "gave a draft of the policy back"
    POLICY_CHANGED = "policy.changed", "put version {version} of the policy in force"

    INDEX_REBUILT = "search.index_rebuilt", "had the search index made anew"

    SAMPLE_DRAWN = "sample.drawn", "drew a quality sample of {size} from {population} runs"
    QUALITY_MARKED = "run.quality_marked", "marked the run “{mark}” in a quality check"
    ENTERED_IN_DRAW = (
        "action.entered_in_draw",
        "gave the action {name} a chance of {percent}% to be checked afterwards",
    )
    ACTION_MARKED = "action.quality_marked", "marked the action {name} “{mark}” in a quality check"

    REPLAY_STARTED = "replay.started", "started a replay of the agent {agent}"
    VERSION_NAMED = "replay.version_named", "named the version that the replay tests"
    REPLAY_CANCELLED = "replay.cancelled", "cancelled a replay of the agent {agent}"
    VERSION_ACCEPTED = "replay.accepted", "accepted a new version of the agent {agent}"
    VERSION_REFUSED = "replay.refused", "refused a new version of the agent {agent}"
    CASE_MADE = "replay.case_made", "made a case for a replay"
    CASE_STARTED = "replay.case_started", "began try {try} of a replay’s case"
    CASE_LIVE_CALL = "replay.live_call", "ran {name} for real, as its user had allowed"
    CASE_REREAD = "replay.case_reread", "read a replay’s case against a later decision"
    CASE_JUDGED = "replay.case_judged", "ended a replay’s case, with the verdict {verdict}"

    JOB_ASKED = "job.asked", "asked for the job “{job}”"
    JOB_APPROVED = "job.approved", "approved the job “{job}”"
    JOB_CANCELLED = "job.cancelled", "cancelled the job “{job}”"
    JOB_DONE = "job.done", "completed the job “{job}”"
    JOB_FAILED = "job.failed", "could not complete the job “{job}”"

    # Without `did` it is from the first release, which logged every kind of read under this name.
    RUN_READ = "run.read", "looked at the run, or at a part of it"
    PART_READ = "run_part.read", "looked at a part of the run"
    CHECKPOINT_READ = "checkpoint.read", "read checkpoint {seq}"
    CHECKPOINTS_READ = "checkpoints.read", "read checkpoints {seqs}"
    CHECKPOINTS_COMPARED = "checkpoint.compared", "compared checkpoints {base_seq} and {seq}"
    ACTION_READ = "action.read", "opened the action {name}"
    REVIEW_READ = "review.read", "opened the review of {about}"
    JOB_READ = "job.read", "opened the job “{job}”"
    LOOKUP_READ = "lookup.read", "got the recorded result of the look-up {name}"
    POLICY_READ = "policy.read", "read the policy"
    SECRETS_FOUND = "run.secrets_found", "found secrets to mask throughout the run"
    CONTENT_REVEALED = "content.revealed", "saw {what} without masking"
    LISTED = "list.read", "looked at {what}"
    REQUEST_REPEATED = "request.repeated", "repeated a request, and got the first answer again"
