from typing import Any

from django.db import migrations

from audit.references import ReferenceField, decrypt_reference, encrypt_reference, recode


def encrypt(apps: Any, editor: Any) -> None:
    recode(apps.get_model("tenants", "AgentKey"), ["user_id"], encrypt_reference)


def decrypt(apps: Any, editor: Any) -> None:
    recode(apps.get_model("tenants", "AgentKey"), ["user_id"], decrypt_reference)


class Migration(migrations.Migration):
    dependencies = [("tenants", "0002_merged_accounts")]

    operations = [
        migrations.RunPython(encrypt, decrypt),
        # The column keeps its type.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField("agentkey", "user_id", ReferenceField(blank=True))
            ]
        ),
    ]
