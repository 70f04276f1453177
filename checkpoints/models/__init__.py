# ruff: noqa: F401 - these imports are what the package offers
from checkpoints.models.action import Action, KeyBinding
from checkpoints.models.answer import RememberedAnswer
from checkpoints.models.checkpoint import Checkpoint
from checkpoints.models.findings import StoredFindings
from checkpoints.models.hold import Hold
from checkpoints.models.job import Job, JobItem, Rollback
from checkpoints.models.job_kind import JOB_KINDS, JobKind
from checkpoints.models.note import Note
from checkpoints.models.policy import Policy
from checkpoints.models.policy_draft import PolicyDraft, PolicyPreview
from checkpoints.models.recovery import GapEvent, Recovery
from checkpoints.models.replay import Replay, ReplayCase
from checkpoints.models.review import Decision, Review
from checkpoints.models.route import Route, Shortage
from checkpoints.models.run import Run, RunGrant, RunTag
from checkpoints.models.sample import ActionDraw, ActionMark, QualityMark, Sample, SampledRun
from checkpoints.models.search_index import (
    ContentFilter,
    IndexSweep,
    PromptFilter,
    SearchIndex,
    SearchPassages,
)
from checkpoints.models.selection import SavedSelection, Source
from checkpoints.models.term import SearchTerm
from checkpoints.models.tombstone import ErasedId, Tombstone
from checkpoints.models.totals import Share, Tally
from checkpoints.models.transcript import StoredTranscript, TranscriptChunk
from checkpoints.models.writes import TaskWrites
