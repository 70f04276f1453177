import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("checkpoints", "0006_transcripts"),
    ]

    operations = [
        migrations.CreateModel(
            name="StoredFindings",
            fields=[
                (
                    "action",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="findings",
                        serialize=False,
                        to="checkpoints.action",
                    ),
                ),
                ("encrypted_findings", models.BinaryField()),
            ],
        ),
    ]
