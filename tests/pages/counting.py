import re

from django.db import connection
from django.test.utils import CaptureQueriesContext


def queries_for(person, address):
    """Leaves out the session's, which is written again only now and then."""
    with CaptureQueriesContext(connection) as made:
        assert person.client.get(address, follow=True).status_code == 200, address
    return sum(not re.search("django_session|SAVEPOINT", query["sql"]) for query in made)
