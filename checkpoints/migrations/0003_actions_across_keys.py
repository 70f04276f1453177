import uuid
from typing import Any

import django.db.models.deletion
from django.db import migrations, models

_ROWS_AT_ONCE = 1000


def store_idempotency_keys(apps: Any, editor: Any) -> None:
    """Each gets the key that it was released with, which was derived on every read."""
    actions = apps.get_model("checkpoints", "Action").objects
    rows = actions.only("run_id", "key").order_by("id")
    batch = list(rows[:_ROWS_AT_ONCE])
    while batch:
        for action in batch:
            action.idempotency_key = uuid.uuid5(action.run_id, action.key)
        actions.bulk_update(batch, ["idempotency_key"])
        batch = list(rows.filter(id__gt=batch[-1].id)[:_ROWS_AT_ONCE])


class Migration(migrations.Migration):
    dependencies = [("checkpoints", "0002_store_states_uncompressed")]

    operations = [
        migrations.AddField("action", "idempotency_key", models.UUIDField(null=True)),
        migrations.RunPython(store_idempotency_keys, migrations.RunPython.noop),
        migrations.AlterField("action", "idempotency_key", models.UUIDField()),
        migrations.RemoveConstraint("action", "action_attempt"),
        migrations.AddConstraint(
            "action",
            models.UniqueConstraint(
                fields=("run", "idempotency_key", "attempt"), name="action_attempt"
            ),
        ),
        migrations.AddIndex("action", models.Index(fields=["run", "key"], name="action_by_key")),
        migrations.CreateModel(
            name="KeyBinding",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("key", models.TextField()),
                ("seq", models.PositiveIntegerField()),
                (
                    "action",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="key_bindings",
                        to="checkpoints.action",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="key_bindings",
                        to="checkpoints.run",
                    ),
                ),
            ],
        ),
    ]
