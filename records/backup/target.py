"""What the database holds, before a start or a recovery."""

from django.db import connection

from audit.installation import Installation
from audit.models import Log


def awaits_recovery() -> bool:
    """Whether a backup was put in it, or half put in it, and has not been made safe since."""
    tables = connection.introspection.table_names()
    if Installation._meta.db_table not in tables:
        return False
    if (recovering := Installation.objects.values_list("recovering", flat=True).first()) is None:
        # A first start that was cut short has no row either, but no log yet.
        return Log._meta.db_table not in tables or Log.objects.exists()
    return recovering
