import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("checkpoints", "0008_actions_across_runs"),
        ("tenants", "0002_accounts_pins_and_mail"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="hold",
            name="job",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="placed_holds",
                to="checkpoints.job",
            ),
        ),
        migrations.AddField(
            model_name="hold",
            name="release_job",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="released_holds",
                to="checkpoints.job",
            ),
        ),
        migrations.AddField(
            model_name="sample",
            name="source",
            field=models.CharField(
                blank=True,
                choices=[
                    ("runs", "the list of runs"),
                    ("search", "a search’s results"),
                    ("list", "a pasted list"),
                    ("actions", "a list of actions"),
                    ("ids", "a list of ids"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="kind",
            field=models.CharField(
                choices=[
                    ("rollback", "Roll back a run"),
                    ("bulk_stop", "Stop many runs"),
                    ("bulk_rollback", "Roll back many runs"),
                    ("export", "Export evidence"),
                    ("hold", "Hold many runs"),
                    ("release", "Release many holds"),
                    ("policy", "Change the policy"),
                    ("four_eyes", "Change the four-eyes setting"),
                    ("erasure", "Erase runs"),
                    ("retention", "Change retention"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="jobitem",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("pending", "Not reached"),
                    ("stopped", "Stopped"),
                    ("rolled_back", "Rolled back; its resume awaits a person"),
                    ("resumed", "Rolled back; its resume was approved"),
                    ("exported", "In the pack"),
                    ("acted_since", "Not rolled back: it picked up an action after the preview"),
                    ("moved_since", "Left alone: someone rolled it back after the preview"),
                    ("finished", "Left alone: it had finished"),
                    ("damaged", "Not rolled back: its stored state is damaged"),
                    ("erased", "Erased"),
                    ("gone", "Left alone: it had been erased"),
                    ("held", "Kept: it is on hold"),
                    ("placed", "Put on hold"),
                    ("released", "Its hold was released"),
                    ("restricted", "Left alone: it was restricted after the request"),
                ],
                default="pending",
                max_length=20,
            ),
        ),
        migrations.CreateModel(
            name="SavedSelection",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("runs", "the list of runs"),
                            ("search", "a search’s results"),
                            ("list", "a pasted list"),
                            ("actions", "a list of actions"),
                            ("ids", "a list of ids"),
                        ],
                        max_length=20,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("matches", models.TextField()),
                ("encrypted_references", models.BinaryField(default=b"")),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="selections",
                        to="tenants.tenant",
                    ),
                ),
            ],
        ),
    ]
