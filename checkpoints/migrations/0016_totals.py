import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("checkpoints", "0015_policy_drafts"),
        ("tenants", "0004_replay_keys"),
    ]

    operations = [
        migrations.CreateModel(
            name="Share",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tenant_id", models.UUIDField()),
                ("tally_id", models.UUIDField()),
                ("action_id", models.UUIDField(null=True)),
                ("group", models.UUIDField()),
                ("encrypted_amount", models.BinaryField()),
                ("created_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField()),
                ("due_at", models.DateTimeField(null=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("due_at__isnull", False)),
                        fields=["group", "due_at"],
                        name="share_due_in_group",
                    ),
                    models.Index(
                        condition=models.Q(("action_id__isnull", False), ("due_at__isnull", False)),
                        fields=["due_at"],
                        name="share_due",
                    ),
                    models.Index(fields=["group", "expires_at"], name="share_by_group"),
                    models.Index(fields=["action_id"], name="share_by_action"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("action_id", None)), fields=("group",), name="one_sum"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("measure", models.TextField()),
                ("is_filled", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tallies",
                        to="tenants.tenant",
                    ),
                ),
            ],
        ),
    ]
