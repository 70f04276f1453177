from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0002_erasure_trouble"),
        ("checkpoints", "0010_search_index"),
        ("tenants", "0002_accounts_pins_and_mail"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("expects_finish", True)),
                fields=["tenant", "status"],
                name="run_expecting_finish",
            ),
        ),
    ]
