from typing import Any

from django.db import migrations, models
from django.db.models import OuterRef, Q, Subquery


def copy_from_runs(apps: Any, schema_editor: Any) -> None:
    run = apps.get_model("checkpoints", "Run").objects.filter(id=OuterRef("run"))
    apps.get_model("checkpoints", "Action").objects.update(
        tenant=Subquery(run.values("tenant")), agent=Subquery(run.values("agent"))
    )


def key_to(model: str, **options: Any) -> Any:
    return models.ForeignKey(
        f"tenants.{model}", models.PROTECT, related_name="+", db_index=False, **options
    )


def index(name: str, *leading: str, condition: Q | None = None) -> migrations.AddIndex:
    fields = [*leading, "claimed_at"]
    return migrations.AddIndex(
        "action", models.Index(fields=fields, name=name, condition=condition)
    )


class Migration(migrations.Migration):
    dependencies = [("checkpoints", "0007_findings")]

    operations = [
        migrations.RemoveIndex("action", "action_by_status"),
        migrations.AddField("action", "warning_bits", models.IntegerField(default=-1)),
        migrations.AddField("action", "tenant", key_to("tenant", null=True)),
        migrations.AddField("action", "agent", key_to("agent", null=True)),
        migrations.RunPython(copy_from_runs, migrations.RunPython.noop),
        migrations.AlterField("action", "tenant", key_to("tenant")),
        migrations.AlterField("action", "agent", key_to("agent")),
        index("action_by_status", "status", "tenant"),
        index("action_by_tenant", "tenant"),
        index("action_by_agent", "agent", "tenant"),
        index("action_by_name", "name", "tenant"),
        index("action_by_rule", "rule", "tenant"),
        index("action_edited", "tenant", condition=~Q(encrypted_edited_params=b"")),
        index("action_warned", "tenant", condition=~Q(warning_bits=0)),
        index("action_to_examine", condition=Q(warning_bits=-1)),
    ]
