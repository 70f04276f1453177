import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("audit", "0001_initial"),
        ("auth", "0012_alter_user_first_name_max_length"),
        ("tenants", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="RememberedAnswer",
            fields=[
                ("scope", models.UUIDField(primary_key=True, serialize=False)),
                ("body_mac", models.BinaryField(default=b"")),
                ("memo", models.JSONField(null=True)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Action",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("position", models.PositiveIntegerField()),
                ("key", models.TextField()),
                ("attempt", models.PositiveIntegerField()),
                ("name", models.TextField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("approved", "Approved"),
                            ("released", "Released"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("rejected", "Rejected"),
                            ("void", "Void"),
                            ("dry_run", "Dry Run"),
                        ],
                        max_length=20,
                    ),
                ),
                ("policy_version", models.PositiveIntegerField()),
                ("rule", models.TextField(blank=True)),
                (
                    "ground",
                    models.CharField(
                        choices=[
                            ("rule", "A rule matched"),
                            ("no_rule", "No rule covers this action"),
                            ("unclear", "A rule could not be evaluated on these parameters"),
                            ("rejected_before", "An action of this name was rejected in this run"),
                            ("changed", "The agent changed what it had asked for"),
                            ("disputed", "The result of the attempt before is disputed"),
                        ],
                        max_length=20,
                    ),
                ),
                ("approvals_needed", models.PositiveSmallIntegerField()),
                ("claimed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("approved_at", models.DateTimeField(null=True)),
                ("released_at", models.DateTimeField(null=True)),
                ("released_at_seq", models.PositiveIntegerField(null=True)),
                ("lease", models.UUIDField(null=True)),
                ("reported_at", models.DateTimeField(null=True)),
                ("disputed_at", models.DateTimeField(null=True)),
                ("encrypted_claimed_params", models.BinaryField()),
                ("encrypted_edited_params", models.BinaryField(default=b"")),
                ("encrypted_summary", models.BinaryField(default=b"")),
                ("encrypted_result", models.BinaryField(default=b"")),
                ("encrypted_error", models.BinaryField(default=b"")),
                ("encrypted_other_report", models.BinaryField(default=b"")),
                (
                    "reported_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("seq", models.PositiveIntegerField()),
                ("entry_id", models.BigIntegerField(db_index=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("saved", "Saved"),
                            ("input", "Input"),
                            ("planned", "Planned"),
                            ("restored", "Restored"),
                            ("rolled_back", "Rolled Back"),
                            ("forked", "Forked"),
                        ],
                        max_length=20,
                    ),
                ),
                ("label", models.TextField(blank=True)),
                ("tags", models.TextField(blank=True)),
                ("size", models.PositiveIntegerField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "framework",
                    models.CharField(
                        blank=True, choices=[("langgraph", "Langgraph")], max_length=20
                    ),
                ),
                ("namespace", models.TextField(blank=True)),
                ("framework_id", models.TextField(blank=True)),
                ("framework_parent_id", models.TextField(blank=True)),
                ("invocation", models.TextField(blank=True)),
                ("hidden_by", models.BigIntegerField(null=True)),
                ("encrypted_sha256", models.BinaryField()),
                ("encrypted_plan", models.BinaryField(default=b"")),
                ("encrypted_state", models.BinaryField()),
                (
                    "restored_from",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="checkpoints.checkpoint",
                    ),
                ),
            ],
            options={
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("rollback", "Roll back a run"),
                            ("bulk_stop", "Stop many runs"),
                            ("bulk_rollback", "Roll back many runs"),
                            ("export", "Export evidence"),
                            ("policy", "Change the policy"),
                            ("four_eyes", "Change the four-eyes setting"),
                            ("erasure", "Erase runs"),
                            ("retention", "Change retention"),
                        ],
                        max_length=20,
                    ),
                ),
                ("task", models.CharField(max_length=100)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("awaiting_approval", "Needs a second person"),
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        max_length=20,
                    ),
                ),
                ("resumes_approved", models.BooleanField(default=False)),
                ("steps", models.PositiveIntegerField(default=1)),
                ("steps_done", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("approved_at", models.DateTimeField(null=True)),
                ("touched_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(null=True)),
                ("encrypted_request", models.BinaryField(default=b"")),
                ("encrypted_reason", models.BinaryField(default=b"")),
                ("encrypted_error", models.BinaryField(default=b"")),
                (
                    "approved_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "asked_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "cancelled_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "own_stream",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="job",
                        to="audit.stream",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="jobs",
                        to="tenants.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Rollback",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("encrypted_reason", models.BinaryField()),
                (
                    "asked_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="rollbacks",
                        to="checkpoints.job",
                    ),
                ),
                (
                    "result",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="rollback",
                        to="checkpoints.checkpoint",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="checkpoints.checkpoint",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="checkpoint",
            name="superseded_by",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="superseded",
                to="checkpoints.rollback",
            ),
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("user_id", models.TextField()),
                ("name", models.TextField()),
                ("restricted", models.BooleanField(default=False)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("stopped", "Stopped"),
                            ("failed", "Failed"),
                            ("finished", "Finished"),
                            ("erased", "Erased"),
                        ],
                        default="running",
                        max_length=20,
                    ),
                ),
                ("lease", models.UUIDField(null=True)),
                ("woken", models.BooleanField(default=False)),
                ("resume_required", models.BooleanField(default=False)),
                ("expects_finish", models.BooleanField(default=False)),
                ("agent_retries", models.PositiveSmallIntegerField(default=0)),
                ("failure_dismissed", models.BooleanField(default=False)),
                ("head_seq", models.PositiveIntegerField(default=0)),
                ("customer", models.TextField(blank=True)),
                ("case", models.TextField(blank=True)),
                ("holds_card_data", models.BooleanField(default=False)),
                ("encrypted_plan", models.BinaryField(default=b"")),
                ("encrypted_error", models.BinaryField(default=b"")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_call_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="tenants.agent",
                    ),
                ),
                (
                    "forked_from",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="forks",
                        to="checkpoints.checkpoint",
                    ),
                ),
                (
                    "head",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="checkpoints.checkpoint",
                    ),
                ),
                (
                    "origin",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="descendants",
                        to="checkpoints.run",
                    ),
                ),
                (
                    "stream",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="run",
                        to="audit.stream",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "permissions": [("see_restricted", "Can see this restricted run")],
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="rollback",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="rollbacks",
                to="checkpoints.run",
            ),
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[("resume", "Resume"), ("action", "Action")], max_length=20
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("void", "Void"),
                        ],
                        default="pending",
                        max_length=20,
                    ),
                ),
                ("key", models.TextField(blank=True)),
                ("digest", models.CharField(max_length=64)),
                ("approvals_needed", models.PositiveSmallIntegerField(default=1)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField()),
                ("escalated_at", models.DateTimeField(null=True)),
                ("mail_due", models.BooleanField(default=True)),
                ("closed_at", models.DateTimeField(null=True)),
                ("closed_at_seq", models.PositiveIntegerField(null=True)),
                ("lifted", models.BooleanField(default=False)),
                ("encrypted_salt", models.BinaryField()),
                ("encrypted_summary", models.BinaryField(default=b"")),
                ("encrypted_question", models.BinaryField(default=b"")),
                (
                    "action",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="review",
                        to="checkpoints.action",
                    ),
                ),
                (
                    "asked_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "assignee",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "checkpoint",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="checkpoints.checkpoint",
                    ),
                ),
                (
                    "rollback",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="review",
                        to="checkpoints.rollback",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="reviews",
                        to="checkpoints.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("position", models.PositiveIntegerField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("encrypted_text", models.BinaryField()),
                (
                    "checkpoint",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="notes",
                        to="checkpoints.checkpoint",
                    ),
                ),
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
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="notes",
                        to="checkpoints.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="JobItem",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("acknowledged", models.JSONField(default=list)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("pending", "Not reached"),
                            ("stopped", "Stopped"),
                            ("rolled_back", "Rolled back; its resume awaits a person"),
                            ("resumed", "Rolled back; its resume was approved"),
                            ("exported", "In the pack"),
                            (
                                "acted_since",
                                "Not rolled back: it picked up an action after the preview",
                            ),
                            ("moved_since", "Left alone: someone rolled it back after the preview"),
                            ("finished", "Left alone: it had finished"),
                            ("damaged", "Not rolled back: its stored state is damaged"),
                            ("erased", "Erased"),
                            ("gone", "Left alone: it had been erased"),
                            ("held", "Kept: it is on hold"),
                            ("restricted", "Left alone: it was restricted after the request"),
                        ],
                        default="pending",
                        max_length=20,
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="items",
                        to="checkpoints.job",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="checkpoints.checkpoint",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="job_items",
                        to="checkpoints.run",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="job",
            name="run",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="jobs",
                to="checkpoints.run",
            ),
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "scope",
                    models.CharField(
                        choices=[("run", "Run"), ("case", "Case"), ("customer", "Customer")],
                        max_length=20,
                    ),
                ),
                ("reference", models.TextField(blank=True)),
                ("term", models.BinaryField(db_index=True, default=b"")),
                ("placed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("released_at", models.DateTimeField(null=True)),
                ("encrypted_reason", models.BinaryField()),
                ("encrypted_release_reason", models.BinaryField(default=b"")),
                (
                    "placed_by",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "released_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "stream",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="holds",
                        to="audit.stream",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="holds",
                        to="tenants.tenant",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="holds",
                        to="checkpoints.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ErasedId",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("kind", models.CharField(max_length=20)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="erased_ids",
                        to="checkpoints.run",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="checkpoint",
            name="run",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="checkpoints",
                to="checkpoints.run",
            ),
        ),
        migrations.AddField(
            model_name="action",
            name="run",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="actions",
                to="checkpoints.run",
            ),
        ),
        migrations.CreateModel(
            name="RunGrant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "content_object",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="grants",
                        to="checkpoints.run",
                    ),
                ),
                (
                    "permission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="auth.permission"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="RunTag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("value", models.TextField()),
                ("first_seq", models.PositiveIntegerField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tags",
                        to="checkpoints.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Sample",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("first_day", models.DateField()),
                ("last_day", models.DateField()),
                ("time_zone", models.CharField(max_length=64)),
                ("seed", models.CharField(max_length=32)),
                ("population", models.TextField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tenants.agent",
                    ),
                ),
                (
                    "drawn_by",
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
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="samples",
                        to="tenants.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SampledRun",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("position", models.PositiveIntegerField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="samplings",
                        to="checkpoints.run",
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="drawn",
                        to="checkpoints.sample",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="QualityMark",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("position", models.PositiveIntegerField()),
                ("passed", models.BooleanField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("encrypted_reason", models.BinaryField()),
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
                    "sampled",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="marks",
                        to="checkpoints.sampledrun",
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.CreateModel(
            name="SearchTerm",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "run", "term", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("term", models.BinaryField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="terms",
                        to="checkpoints.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TaskWrites",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("namespace", models.TextField(blank=True)),
                ("framework_id", models.TextField()),
                ("entry_id", models.BigIntegerField()),
                ("position", models.PositiveIntegerField()),
                ("base_seq", models.PositiveIntegerField(null=True)),
                ("encrypted_content", models.BinaryField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="task_writes",
                        to="checkpoints.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Policy",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("version", models.PositiveIntegerField()),
                ("rules", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "approved_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "job",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="policy",
                        to="checkpoints.job",
                    ),
                ),
                (
                    "proposed_by",
                    models.ForeignKey(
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
                        related_name="policies",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("tenant", "version"), name="policy_version")
                ],
            },
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("position", models.PositiveIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("approve", "Approve"),
                            ("edit", "Edit"),
                            ("reject", "Reject"),
                            ("respond", "Respond"),
                        ],
                        max_length=20,
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("encrypted_reason", models.BinaryField(default=b"")),
                ("encrypted_answer", models.BinaryField(default=b"")),
                ("encrypted_params", models.BinaryField(default=b"")),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="decisions",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "review",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="decisions",
                        to="checkpoints.review",
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
                "indexes": [models.Index(fields=["created_at"], name="decision_by_age")],
                "constraints": [
                    models.UniqueConstraint(fields=("review", "position"), name="decision_position")
                ],
            },
        ),
        migrations.CreateModel(
            name="Tombstone",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="tombstone",
                        serialize=False,
                        to="checkpoints.run",
                    ),
                ),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("erasure", "An approved erasure"),
                            ("retention", "Retention"),
                            ("journal", "Erased again after a recovery"),
                        ],
                        max_length=20,
                    ),
                ),
                ("erased_at", models.DateTimeField(db_index=True)),
                ("pinned_keys", models.JSONField(default=list)),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tombstones",
                        to="checkpoints.job",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["tenant", "created_at"], name="run_by_age"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["tenant", "status"], name="run_by_status"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["tenant", "user_id"], name="run_by_user"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("woken", True)), fields=["agent"], name="run_woken"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                fields=("agent", "user_id", "name"), name="run_name"
            ),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(
                condition=models.Q(("status", "pending")), fields=["due_at"], name="review_pending"
            ),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(fields=["created_at"], name="review_by_age"),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(fields=["closed_at"], name="review_by_closing"),
        ),
        migrations.AddConstraint(
            model_name="note",
            constraint=models.UniqueConstraint(fields=("run", "position"), name="note_position"),
        ),
        migrations.AddConstraint(
            model_name="jobitem",
            constraint=models.UniqueConstraint(fields=("job", "run"), name="job_item"),
        ),
        migrations.AddIndex(
            model_name="checkpoint",
            index=models.Index(
                condition=models.Q(("framework_id__gt", "")),
                fields=["run", "framework_id"],
                name="checkpoint_by_framework_id",
            ),
        ),
        migrations.AddIndex(
            model_name="checkpoint",
            index=models.Index(
                condition=models.Q(("namespace__gt", "")),
                fields=["run", "namespace", "seq"],
                name="checkpoint_by_namespace",
            ),
        ),
        migrations.AddIndex(
            model_name="checkpoint",
            index=models.Index(
                condition=models.Q(("invocation__gt", "")),
                fields=["invocation"],
                name="checkpoint_by_invocation",
            ),
        ),
        migrations.AddConstraint(
            model_name="checkpoint",
            constraint=models.UniqueConstraint(fields=("run", "seq"), name="checkpoint_position"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["status"], name="action_by_status"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["claimed_at"], name="action_by_age"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(
                condition=models.Q(("disputed_at__isnull", False)),
                fields=["disputed_at"],
                name="disputed",
            ),
        ),
        migrations.AddConstraint(
            model_name="action",
            constraint=models.UniqueConstraint(fields=("run", "position"), name="action_position"),
        ),
        migrations.AddConstraint(
            model_name="action",
            constraint=models.UniqueConstraint(
                fields=("run", "key", "attempt"), name="action_attempt"
            ),
        ),
        migrations.AlterUniqueTogether(
            name="rungrant",
            unique_together={("user", "permission", "content_object")},
        ),
        migrations.AddIndex(
            model_name="runtag",
            index=models.Index(fields=["name", "value"], name="tag_by_value"),
        ),
        migrations.AddConstraint(
            model_name="runtag",
            constraint=models.UniqueConstraint(fields=("run", "name", "value"), name="run_tag"),
        ),
        migrations.AddConstraint(
            model_name="sampledrun",
            constraint=models.UniqueConstraint(
                fields=("sample", "position"), name="sampled_position"
            ),
        ),
        migrations.AddConstraint(
            model_name="qualitymark",
            constraint=models.UniqueConstraint(
                fields=("sampled", "position"), name="mark_position"
            ),
        ),
        migrations.AddIndex(
            model_name="searchterm",
            index=models.Index(fields=["term"], name="term_by_text"),
        ),
        migrations.AddIndex(
            model_name="taskwrites",
            index=models.Index(fields=["run", "framework_id"], name="writes_by_checkpoint"),
        ),
    ]
