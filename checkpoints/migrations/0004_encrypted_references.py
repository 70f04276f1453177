from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.db import migrations, models

from audit import references
from audit.references import DerivedIdField, ReferenceField, TermField, recode

_REFERENCES = {
    "run": ["user_id", "name", "customer", "case"],
    "runtag": ["name", "value"],
    "checkpoint": ["label", "tags"],
    "action": ["key", "name"],
    "keybinding": ["key"],
    "review": ["key"],
    "hold": ["reference"],
}
_MAY_BE_EMPTY = {"customer", "case", "label", "tags", "reference"}
_TERMS_AT_ONCE = 1000


def encrypt(apps: Any, editor: Any) -> None:
    """Every value stays exactly as it was, since the log binds it."""
    _recode(apps, references.encrypt_reference, references.encrypt_term)
    action = apps.get_model("checkpoints", "Action")
    recode(action, ["idempotency_key"], lambda key: references.encrypt_reference(UUID(key).hex))
    # `secrets_backfill` then reads the runs, and makes their words anew.
    apps.get_model("checkpoints", "Run").objects.exclude(status="erased").update(learning_due=True)


def decrypt(apps: Any, editor: Any) -> None:
    _recode(apps, references.decrypt_reference, references.decrypt_term)
    action = apps.get_model("checkpoints", "Action")
    recode(action, ["idempotency_key"], references.decrypt_reference)
    # PostgreSQL alters no table whose deferred checks are still to run.
    editor.connection.check_constraints()


def _recode(apps: Any, text: Callable[[str], str], term: Callable[[bytes], bytes]) -> None:
    for model, names in _REFERENCES.items():
        recode(apps.get_model("checkpoints", model), names, text)
    recode(apps.get_model("checkpoints", "Hold"), ["term"], lambda old: term(bytes(old)))
    # Whole references start with a space. Holds depend on them, so they are kept.
    terms = apps.get_model("checkpoints", "SearchTerm")
    terms.objects.exclude(term__gte=b" ", term__lt=b"!").delete()
    runs = apps.get_model("checkpoints", "Run").objects.order_by("id").values_list("id", flat=True)
    batch = list(runs[:_TERMS_AT_ONCE])
    while batch:
        old = terms.objects.filter(run__gte=batch[0], run__lte=batch[-1])
        new = [terms(run_id=each.run_id, term=term(bytes(each.term))) for each in old]
        old.delete()
        terms.objects.bulk_create(new)
        batch = list(runs.filter(id__gt=batch[-1])[:_TERMS_AT_ONCE])


class Migration(migrations.Migration):
    dependencies = [("checkpoints", "0003_actions_across_keys")]

    operations = [
        migrations.AddField("run", "encrypted_secret_list", models.BinaryField(default=b"")),
        migrations.AddField("run", "learning_due", models.BooleanField(default=False)),
        migrations.AddField("run", "namesake", models.PositiveIntegerField(default=0)),
        migrations.AddIndex(
            "run",
            models.Index(
                fields=["created_at"],
                condition=models.Q(learning_due=True),
                name="run_learning_due",
            ),
        ),
        migrations.RemoveConstraint("run", "run_name"),
        migrations.AddConstraint(
            "run",
            models.UniqueConstraint(
                fields=("agent", "user_id", "name", "namesake"), name="run_name"
            ),
        ),
        migrations.AlterField("action", "idempotency_key", models.TextField()),
        migrations.RunPython(encrypt, decrypt),
        # The columns keep their types.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                *(
                    migrations.AlterField(
                        model,
                        name,
                        ReferenceField(blank=name in _MAY_BE_EMPTY or model == "review"),
                    )
                    for model, names in _REFERENCES.items()
                    for name in names
                ),
                migrations.AlterField("action", "idempotency_key", DerivedIdField()),
                migrations.AlterField("hold", "term", TermField(db_index=True, default=b"")),
                migrations.AlterField("searchterm", "term", TermField()),
            ]
        ),
    ]
