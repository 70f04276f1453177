import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("tenants", "0002_accounts_pins_and_mail"),
    ]

    operations = [
        migrations.CreateModel(
            name="Team",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=100)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.RemoveConstraint(
            model_name="groupmapping",
            name="one_group_mapping",
        ),
        migrations.AlterField(
            model_name="groupmapping",
            name="role",
            field=models.CharField(
                blank=True,
                choices=[
                    ("reviewer", "Reviewer"),
                    ("auditor", "Auditor"),
                    ("admin", "Admin"),
                    ("reveal", "Reveal"),
                ],
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="team",
            name="group",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.PROTECT, related_name="team", to="auth.group"
            ),
        ),
        migrations.AddField(
            model_name="team",
            name="tenant",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="teams",
                to="tenants.tenant",
            ),
        ),
        migrations.AddField(
            model_name="groupmapping",
            name="team",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="group_mappings",
                to="tenants.team",
            ),
        ),
        migrations.AddConstraint(
            model_name="groupmapping",
            constraint=models.UniqueConstraint(
                condition=models.Q(("team", None)),
                fields=("tenant", "issuer", "group", "role"),
                name="one_role_mapping",
            ),
        ),
        migrations.AddConstraint(
            model_name="groupmapping",
            constraint=models.UniqueConstraint(
                fields=("team", "issuer", "group"), name="one_team_mapping"
            ),
        ),
        migrations.AddConstraint(
            model_name="team",
            constraint=models.UniqueConstraint(fields=("tenant", "name"), name="team_name"),
        ),
    ]
