from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("checkpoints", "0019_policy_previews")]

    operations = [
        migrations.AddField("action", "encrypted_outlines", models.BinaryField(default=b"")),
        migrations.AddField("storedfindings", "encrypted_brief", models.BinaryField(default=b"")),
    ]
