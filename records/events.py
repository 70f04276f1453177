from django.db import models

from audit import chains
from audit.keys import rotation
from audit.seals import sealing
from records.reading import pack_format


class Event(models.TextChoices):
    """Each event with its sentence, which follows the actor's name and draws on the content."""

    VERIFICATION_ASKED = "log.verification_asked", "asked for the record to be verified"
    VERIFIED = "log.verified", "ran a verification, which found no damage"
    DAMAGE_FOUND = "log.damage_found", "verified the record, and found damage"
    ORIGIN_STARTED = sealing.ORIGIN_STARTED, "started the origin {origin} after a recovery"
    ROTATION_STARTED = rotation.ROTATION_STARTED, "began to replace the master key {old} with {new}"
    ROTATED = rotation.ROTATED, "replaced the master key {old} with {new}"
    BACKUP_TAKEN = "backup.taken", "wrote a backup to {path}"
    RECOVERY_STARTED = "recovery.started", "replayed the journal, and began the recovered state"
    RECOVERY_READ = "recovery.read", "opened the Recovery page"
    RECOVERY_CONFIRMED = "recovery.confirmed", "confirmed that the recovered state may end"
    RECOVERY_ENDED = "recovery.ended", "ended the recovered state"
    SEALS_READ = "seals.read", "read {what}"
    FEED_READ = "feed.read", "read the feed up to {cursor}"
    EXPORT_ASKED = "evidence.asked", "asked for an evidence pack, {masking}"
    EXPORTED = pack_format.EXPORTED, "put the run in an evidence pack, {masking}"
    PACK_DOWNLOADED = "evidence.downloaded", "downloaded an evidence pack, {masking}"
    PACK_EXPIRED = "evidence.expired", "removed an evidence pack that had expired"
    ERASED = chains.ERASED, "erased the content of this record"
    REQUEST_ERASED = "job.request_erased", "erased what was typed for the job “{job}”"
    PIN_ERASED = "key.pin_erased", "erased the user of the key ending {ending} of the agent {agent}"
    LEFT_OUT = "run.left_out", "left this run out when erasing its {scope}"
    HOLD_PLACED = "hold.placed", "placed a hold on {what}"
    HOLD_RELEASED = "hold.released", "released the hold on {what}"
    HOLD_READ = "hold.read", "opened the hold on {what}"
    RETENTION_CHANGED = "retention.changed", "put version {version} of the retention in force"
    RETENTION_READ = "retention.read", "read {what}"
    ACCESS_REPORTED = "access_report.read", "put this run in an access report"
