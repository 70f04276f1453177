import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("checkpoints", "0004_encrypted_references"),
        ("tenants", "0002_accounts_pins_and_mail"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AlterField(
            model_name="action",
            name="ground",
            field=models.CharField(
                choices=[
                    ("rule", "A rule matched"),
                    ("no_rule", "No rule covers this action"),
                    ("unclear", "A rule could not be evaluated on these parameters"),
                    ("negative", "A number is negative, and the rule sets no lower bound"),
                    ("rejected_before", "An action of this name was rejected in this run"),
                    ("changed", "The agent changed what it had asked for"),
                    ("disputed", "The result of an earlier attempt is disputed"),
                    ("went_back", "The run went back past an action that had been released"),
                    ("repeat", "The same action may have happened already"),
                    ("released_in_gap", "This or a like action went out before a recovery"),
                    ("recovered", "Waypost was recovered from a backup"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="hold",
            name="scope",
            field=models.CharField(
                choices=[
                    ("run", "run"),
                    ("case", "case"),
                    ("customer", "customer"),
                    ("user_id", "user"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="hold",
            name="placed_by",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="policy",
            name="proposed_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.CreateModel(
            name="Recovery",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("backup_at", models.DateTimeField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("had_later_files", models.BooleanField()),
                ("entries_lost", models.PositiveBigIntegerField()),
                ("unreadable_files", models.PositiveIntegerField()),
                ("confirmed_at", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "confirmed_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "ended_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="recoveries",
                        to="tenants.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="GapEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("event", models.CharField(max_length=60)),
                ("at", models.DateTimeField()),
                ("subject_id", models.UUIDField(null=True)),
                ("facts", models.JSONField()),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("redone", "Done again"),
                            ("watched", "Holds if the agent comes back to it"),
                            ("not_in_backup", "Nothing to do: it is not in the backup"),
                            ("left_to_people", "Needs a person"),
                        ],
                        max_length=20,
                    ),
                ),
                ("about", models.CharField(blank=True, max_length=600)),
                ("run_id", models.UUIDField(db_index=True, null=True)),
                ("run_hash", models.CharField(blank=True, db_index=True, max_length=32)),
                ("claim_hash", models.CharField(blank=True, db_index=True, max_length=32)),
                ("restricted", models.BooleanField(default=False)),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "recovery",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="checkpoints.recovery",
                    ),
                ),
            ],
        ),
    ]
