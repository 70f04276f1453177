import uuid

from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from audit.database import store_uncompressed


def keep_chunks_uncompressed(apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    store_uncompressed(editor, "records_packchunk", "encrypted_content")


class Migration(migrations.Migration):
    dependencies = [("records", "0002_safety_journal")]

    operations = [
        migrations.CreateModel(
            name="PackChunk",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("pack_id", models.UUIDField(db_index=True)),
                ("encrypted_content", models.BinaryField()),
            ],
        ),
        migrations.AddField(
            model_name="pack",
            name="encrypted_chunk_list",
            field=models.BinaryField(default=b""),
        ),
        migrations.RunPython(keep_chunks_uncompressed, migrations.RunPython.noop),
    ]
