"""What the database and the seals folder hold, before a start or a recovery."""

from uuid import UUID

from django.db import DatabaseError, OperationalError, connection

from audit.installation import Installation
from audit.models import Log, Origin
from audit.seals import folder
from audit.seals.signed_notes import BadSeal, LaterSeal, VerifierKey
from records.backup.archive import Manifest, Unusable
from tenants.models import Person, Tenant


def awaits_recovery() -> bool:
    """Whether the database holds a backup, whole or in part, whose recovery has not finished."""
    tables = connection.introspection.table_names()
    if Installation._meta.db_table not in tables:
        return False
    if (recovering := Installation.objects.values_list("recovering", flat=True).first()) is None:
        # A first start that was cut short has no row either, but no log yet.
        return Log._meta.db_table not in tables or Log.objects.exists()
    return recovering


def refuse_to_overwrite(manifest: Manifest, *, replace: bool) -> None:
    """Without `replace`, only a database that has no tenant and no person may be overwritten."""
    name = connection.settings_dict["NAME"]
    try:
        tables = connection.introspection.table_names()
        if not tables or awaits_recovery():
            return
        if Installation._meta.db_table not in tables:
            raise Unusable(f"The database {name} holds tables that are not Waypost's.")
        if not (Tenant.objects.exists() or Person.objects.exists()):
            return
        if not Installation.objects.filter(name=str(manifest.installation["name"])).exists():
            raise Unusable(
                f"The backup is of another installation than the database {name}. "
                "Recover it into an empty database, with a seals folder of its own."
            )
        found = "holds data"
    except OperationalError:
        raise
    except DatabaseError as error:
        found = f"cannot be read ({error})"
    if not replace:
        raise Unusable(
            f"The database {name} {found}. Recover into an empty one, or keep a copy and "
            "give --replace, which destroys all that is in it."
        )


def refuse_foreign_seals(manifest: Manifest) -> None:
    """The new origins will name these seals, so each must bear its log's signature."""
    for log_id, public in manifest.logs.items():
        log = Log(id=UUID(log_id))
        key = VerifierKey(log.key_name, bytes.fromhex(public))
        for origin in (Origin(log=log, number=number) for number in folder.origin_numbers(log)):
            if newest := folder.newest(origin):
                path = folder.path_of(origin, newest[0])
                try:
                    key.open(newest[1])
                except LaterSeal as problem:
                    raise Unusable(f"The seal {path} {problem}.") from None
                except BadSeal as problem:
                    raise Unusable(
                        f"The seal {path} {problem}. It is damaged, or the folder is another "
                        "installation's. Check WAYPOST_SEALS_DIR."
                    ) from None
