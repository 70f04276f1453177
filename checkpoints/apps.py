from django.apps import AppConfig
from django.db.models.signals import post_migrate, post_save


class CheckpointsConfig(AppConfig):
    name = "checkpoints"

    def ready(self) -> None:
        import checkpoints.control.job_kinds
        import checkpoints.policy.job_kinds
        import checkpoints.replays.job_kinds  # noqa: F401
        from checkpoints.control.services.lifting import cancel_open_lifts
        from checkpoints.policy.services.counting import recount_for_customers, recount_saved_action
        from checkpoints.runs.services.restrictions import readers_changing
        from checkpoints.runs.services.saving import tags_added
        from checkpoints.runs.services.secrets import remember_secrets_of_row
        from checkpoints.runs.services.secrets_backfill import backfill_secrets

        post_save.connect(remember_secrets_of_row)
        post_save.connect(recount_saved_action, sender=self.get_model("Action"))
        tags_added.connect(recount_for_customers)
        readers_changing.connect(cancel_open_lifts)
        post_migrate.connect(backfill_secrets, sender=self)
        # SQLite drops a table's statistics whenever a migration rebuilds it.
        post_migrate.connect(_declare_common_values, sender=self)


def _declare_common_values(**signal: object) -> None:
    from audit.database import declare_common_values
    from checkpoints.models import Hold, Job, Run, RunTag

    for model in (Run, Hold, Job):
        declare_common_values(model._meta.db_table, "tenant_id")
    declare_common_values(RunTag._meta.db_table, "name")
