import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("checkpoints", "0005_recoveries"),
        ("records", "0003_reword_pack_removal"),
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
    ]
