from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

from audit.references import ReferenceField, decrypt_reference, encrypt_reference, recode


def encrypt(apps: Any, editor: Any) -> None:
    recode(apps.get_model("tenants", "AgentKey"), ["user_id"], encrypt_reference)


def decrypt(apps: Any, editor: Any) -> None:
    recode(apps.get_model("tenants", "AgentKey"), ["user_id"], decrypt_reference)


class Migration(migrations.Migration):
    dependencies = [("tenants", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="person",
            name="merged_into",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="merged_accounts",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="person",
            name="sessions_ended_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="webhook",
            name="encrypted_secret_address",
            field=models.BinaryField(default=b""),
        ),
        migrations.AddField(
            model_name="webhook",
            name="retry_after",
            field=models.DateTimeField(null=True),
        ),
        migrations.CreateModel(
            name="MailDue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("review_id", models.UUIDField()),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("person", "review_id"), name="mail_due_once")
                ],
            },
        ),
        migrations.RunPython(encrypt, decrypt),
        # The column keeps its type.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField("agentkey", "user_id", ReferenceField(blank=True))
            ]
        ),
    ]
