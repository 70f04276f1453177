from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0003_interventions_by_time"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(("actor_kind", "person")),
                fields=["actor_id", "log", "at"],
                name="entry_by_person",
            ),
        ),
    ]
