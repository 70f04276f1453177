from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="log",
            name="erasure_trouble",
            field=models.TextField(blank=True, default=""),
        ),
    ]
