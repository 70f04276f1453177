from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate, pre_migrate


class AuditConfig(AppConfig):
    name = "audit"

    def ready(self) -> None:
        from audit.database import install_triggers, turn_jit_off
        from audit.references import forget_keys

        connection_created.connect(turn_jit_off)
        # SQLite drops a table's triggers whenever a migration rebuilds it.
        post_migrate.connect(install_triggers, sender=self)
        # A recovery migrates the database that it has just restored.
        pre_migrate.connect(forget_keys, sender=self)
