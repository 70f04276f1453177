import re

from django.db import connection
from django.test.utils import CaptureQueriesContext


def queries_for(person, address):
    """Leaves out what is written only now and then: the session, and a stream's unsealed mark."""
    with CaptureQueriesContext(connection) as made:
        assert person.client.get(address, follow=True).status_code == 200, address
    left_out = 'django_session|SAVEPOINT|SET "unsealed_from"'
    return sum(not re.search(left_out, query["sql"]) for query in made)
