from django.apps import AppConfig


class RecordsConfig(AppConfig):
    name = "records"

    def ready(self) -> None:
        import records.job_kinds  # noqa: F401
        from audit.recording import FOLLOWERS
        from checkpoints.visibility.request_reads import note_read
        from records.journal.events import JOURNALED
        from records.journal.writing import journal_entry
        from records.reading.sentences import events_of

        FOLLOWERS.update(dict.fromkeys(JOURNALED, journal_entry))
        FOLLOWERS.update(dict.fromkeys(events_of("reads"), note_read))
