import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("checkpoints", "0013_replays"),
        ("tenants", "0004_replay_keys"),
    ]

    operations = [
        migrations.AddField(
            model_name="decision",
            name="counts",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="decision",
            name="teams",
            field=models.JSONField(default=dict),
        ),
        migrations.CreateModel(
            name="Route",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("team", models.CharField(max_length=100)),
                ("escalate_to", models.CharField(blank=True, max_length=100)),
                ("met", models.BooleanField(default=False)),
                (
                    "review",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="routes",
                        to="checkpoints.review",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Shortage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("team", models.CharField(blank=True, max_length=100)),
                ("told", models.JSONField(default=list)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="shortages",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "ordering": ["team"],
                "constraints": [
                    models.UniqueConstraint(fields=("tenant", "team"), name="one_shortage")
                ],
            },
        ),
    ]
