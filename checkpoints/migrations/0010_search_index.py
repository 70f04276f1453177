from typing import Any

from django.db import migrations, models

from audit.database import store_in_row

_RUNS_AT_ONCE = 1000


def keep_filters_in_their_rows(apps: Any, editor: Any) -> None:
    for table in ("checkpoints_contentfilter", "checkpoints_promptfilter"):
        store_in_row(editor, table, "encrypted_bits")


def mark_runs_as_due(apps: Any, editor: Any) -> None:
    """The worker indexes them, so the upgrade need not wait for that."""
    index = apps.get_model("checkpoints", "SearchIndex")
    runs = apps.get_model("checkpoints", "Run").objects.exclude(status="erased")
    ids = runs.order_by("-created_at").values_list("id", flat=True)
    index.objects.bulk_create((index(run_id=each, state="due") for each in ids), _RUNS_AT_ONCE)
    last = apps.get_model("audit", "Entry").objects.aggregate(last=models.Max("id"))["last"]
    if last:
        apps.get_model("checkpoints", "IndexSweep").objects.create(entry_id=last)
    # PostgreSQL makes no index on a table whose deferred checks are still to run.
    editor.connection.check_constraints(["checkpoints_searchindex"])


def _key(to: str) -> models.ForeignKey[Any, Any]:
    return models.ForeignKey(to, models.PROTECT, related_name="+", db_index=False)


def _part_fields() -> list[Any]:
    return [
        ("pk", models.CompositePrimaryKey("run", "number", primary_key=True, serialize=False)),
        ("run", _key("checkpoints.run")),
        ("number", models.PositiveIntegerField()),
    ]


def _filter_table(name: str) -> migrations.CreateModel:
    by_age = models.Index(fields=["tenant", "started"], name=f"{name.lower()}_by_age")
    return migrations.CreateModel(
        name,
        [
            *_part_fields(),
            ("tenant", _key("tenants.tenant")),
            ("started", models.BigIntegerField()),
            ("stripes", models.PositiveIntegerField()),
            ("nonce", models.BinaryField()),
            ("encrypted_bits", models.BinaryField()),
        ],
        {"abstract": False, "indexes": [by_age]},
    )


class Migration(migrations.Migration):
    dependencies = [("checkpoints", "0009_selections")]

    operations = [
        migrations.DeleteModel("TranscriptSweep"),
        migrations.CreateModel(
            "IndexSweep",
            [
                (
                    "id",
                    models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False),
                ),
                ("entry_id", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            "SearchIndex",
            [
                (
                    "run",
                    models.OneToOneField(
                        "checkpoints.run",
                        models.PROTECT,
                        primary_key=True,
                        related_name="search_index",
                        serialize=False,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        max_length=10,
                        choices=[
                            ("built", "Built"),
                            ("due", "To be made anew"),
                            ("started", "Being made anew"),
                            ("failed", "Failed"),
                        ],
                    ),
                ),
                ("entry_id", models.BigIntegerField(default=0)),
                ("encrypted_parts", models.BinaryField(default=b"")),
            ],
            {
                "indexes": [
                    models.Index(
                        fields=["state"],
                        condition=models.Q(state__gt="built"),
                        name="search_index_unfinished",
                    )
                ]
            },
        ),
        migrations.CreateModel(
            "SearchPassages", [*_part_fields(), ("encrypted_passages", models.BinaryField())]
        ),
        _filter_table("ContentFilter"),
        _filter_table("PromptFilter"),
        migrations.RunPython(keep_filters_in_their_rows, migrations.RunPython.noop),
        migrations.RunPython(mark_runs_as_due, migrations.RunPython.noop),
    ]
