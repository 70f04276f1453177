import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0003_encrypted_pins"),
    ]

    operations = [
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
    ]
