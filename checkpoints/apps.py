from django.apps import AppConfig
from django.db.models.signals import post_migrate, post_save


class CheckpointsConfig(AppConfig):
    name = "checkpoints"

    def ready(self) -> None:
        from checkpoints.services.learning import learn_from_row
        from checkpoints.services.upgrading import learn_from_stored_runs

        post_save.connect(learn_from_row)
        post_migrate.connect(learn_from_stored_runs, sender=self)
