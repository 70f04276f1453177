from typing import Any

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from audit.database import store_uncompressed


def forwards(apps: Any, editor: BaseDatabaseSchemaEditor) -> None:
    store_uncompressed(editor, "checkpoints_checkpoint", "encrypted_state")


class Migration(migrations.Migration):
    dependencies = [("checkpoints", "0001_initial")]
    operations = [migrations.RunPython(forwards, migrations.RunPython.noop)]
