"""Keep `Person.has_perm` in line with `tenants.access.may` and `visible_runs`."""

from typing import Any

from django.contrib.auth.backends import BaseBackend
from django.core.exceptions import PermissionDenied

from checkpoints.models import Run
from tenants.models import Person, Tenant


class AccessRulesBackend(BaseBackend):
    """Grants nothing, and refuses what django-guardian would allow but Waypost does not.

    That includes any grant to a group, which the log and the access review would not show.
    """

    def has_perm(self, user_obj: Any, perm: str, obj: Any = None) -> bool:
        if isinstance(user_obj, Person) and not _may_hold(user_obj, perm.rpartition(".")[2], obj):
            raise PermissionDenied
        return False


def _may_hold(person: Person, codename: str, obj: object) -> bool:
    if isinstance(obj, Tenant):
        return codename in person.roles.get(obj.id, ())
    runs = Run.objects.visible_to(person, with_replays=True)
    return not isinstance(obj, Run) or runs.filter(id=obj.id).exists()
