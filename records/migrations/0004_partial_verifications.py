from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("records", "0003_pack_chunks")]

    operations = [
        migrations.AddField("verification", "is_full", models.BooleanField(default=True)),
        migrations.AddField("verification", "all_checked_since", models.DateTimeField(null=True)),
        migrations.AddField("verification", "progress", models.JSONField(default=dict)),
    ]
