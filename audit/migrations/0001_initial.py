import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Installation",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False),
                ),
                ("name", models.UUIDField(default=uuid.uuid4)),
                ("master_key", models.CharField(max_length=12)),
                ("outgoing_key", models.CharField(blank=True, max_length=12)),
                ("retired_keys", models.JSONField(default=list)),
                ("recovering", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Log",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("wrapped_mac_key", models.BinaryField()),
                ("wrapped_signing_key", models.BinaryField(default=b"")),
                ("sealing_trouble", models.TextField(blank=True, default="")),
            ],
        ),
        migrations.CreateModel(
            name="Origin",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("size", models.BigIntegerField(default=0)),
                (
                    "log",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="origins",
                        to="audit.log",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Seal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("size", models.BigIntegerField()),
                ("at", models.DateTimeField()),
                ("note", models.TextField()),
                (
                    "origin",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="seals",
                        to="audit.origin",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Stream",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("kind", models.CharField(max_length=20)),
                ("wrapped_key", models.BinaryField()),
                ("length", models.PositiveIntegerField(default=0)),
                ("last_hash", models.BinaryField(default=b"")),
                ("unsealed_from", models.BigIntegerField(null=True)),
                (
                    "log",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="streams",
                        to="audit.log",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seq", models.PositiveIntegerField()),
                ("event", models.CharField(max_length=60)),
                ("at", models.DateTimeField()),
                ("actor_kind", models.CharField(max_length=20)),
                ("actor_id", models.UUIDField(null=True)),
                ("actor_name", models.CharField(max_length=255)),
                ("subject_id", models.UUIDField(null=True)),
                ("commitment", models.BinaryField()),
                ("encrypted_content", models.BinaryField()),
                ("previous_hash", models.BinaryField()),
                ("mac", models.BinaryField()),
                (
                    "log",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="entries",
                        to="audit.log",
                    ),
                ),
                (
                    "stream",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="entries",
                        to="audit.stream",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Leaf",
            fields=[
                (
                    "entry",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="leaf",
                        serialize=False,
                        to="audit.entry",
                    ),
                ),
                ("index", models.BigIntegerField()),
                ("stream_id", models.UUIDField()),
                ("seq", models.PositiveIntegerField()),
                ("hashes", models.BinaryField()),
                (
                    "origin",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="leaves",
                        to="audit.origin",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="origin",
            constraint=models.UniqueConstraint(fields=("log", "number"), name="origin_number"),
        ),
        migrations.AddConstraint(
            model_name="seal",
            constraint=models.UniqueConstraint(fields=("origin", "number"), name="seal_number"),
        ),
        migrations.AddIndex(
            model_name="stream",
            index=models.Index(fields=["log", "id"], name="stream_by_log"),
        ),
        migrations.AddIndex(
            model_name="stream",
            index=models.Index(
                condition=models.Q(("unsealed_from__isnull", False)),
                fields=["log", "unsealed_from"],
                name="stream_unsealed",
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(fields=["log", "id"], name="entry_by_log"),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=models.UniqueConstraint(fields=("stream", "seq"), name="entry_position"),
        ),
        migrations.AddConstraint(
            model_name="leaf",
            constraint=models.UniqueConstraint(fields=("origin", "index"), name="leaf_index"),
        ),
    ]
