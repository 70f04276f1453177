import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0004_replay_keys"),
    ]

    operations = [
        migrations.CreateModel(
            name="SentForm",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("sent_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("encrypted_answer", models.BinaryField(default=b"")),
                ("encrypted_page", models.BinaryField(default=b"")),
                ("encrypted_fields", models.BinaryField(default=b"")),
            ],
        ),
    ]
