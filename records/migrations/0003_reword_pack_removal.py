from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("records", "0002_safety_journal"),
    ]

    operations = [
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
    ]
