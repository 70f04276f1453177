import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0002_erasure_trouble"),
        ("checkpoints", "0005_recoveries"),
        ("records", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="leftout",
            name="job",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="left_out",
                to="checkpoints.job",
            ),
        ),
        migrations.AlterField(
            model_name="pack",
            name="removed",
            field=models.CharField(
                blank=True,
                choices=[
                    ("expired", "This pack has expired."),
                    (
                        "erased",
                        "This pack was destroyed, because a run in it was erased, or a reason that it quoted.",
                    ),
                    ("unfinished", "This pack was not finished."),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="retention",
            name="job",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="retention",
                to="checkpoints.job",
            ),
        ),
        migrations.CreateModel(
            name="LineDue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("signed", models.BinaryField()),
                (
                    "log",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="audit.log",
                    ),
                ),
            ],
        ),
    ]
