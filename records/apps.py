from django.apps import AppConfig


class RecordsConfig(AppConfig):
    name = "records"

    def ready(self) -> None:
        import records.job_kinds  # noqa: F401
        from audit.recording import FOLLOWERS
        from records.journal.events import JOURNALED
        from records.journal.writing import journal_entry

        FOLLOWERS.update(dict.fromkeys(JOURNALED, journal_entry))
