from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("checkpoints", "0021_grown_outcome")]

    operations = [
        migrations.AddField("run", "damaged_at", models.DateTimeField(null=True)),
        migrations.AddIndex(
            "run",
            models.Index(
                fields=["damaged_at"],
                condition=models.Q(damaged_at__isnull=False),
                name="run_damaged",
            ),
        ),
    ]
