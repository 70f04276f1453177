from checkpoints.models import Job, JobKind
from checkpoints.replays.services.preparing import do_replay_job


class ReplayJob(JobKind):
    name = Job.Kind.REPLAY
    task = "checkpoints.tasks.prepare_replay"
    shares_reason = True
    why_not_cancellable = "Cancel the replay itself, which also ends its key."

    def run(self) -> None:
        do_replay_job(self.job)


class SignOffJob(JobKind):
    """It holds a sign-off's reason where erasure reaches it, and is done as soon as it is asked."""

    name = Job.Kind.SIGN_OFF
    task = ReplayJob.task
    shares_reason = True
    why_not_cancellable = "A sign-off stands. Start another replay to decide again."
