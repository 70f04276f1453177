"""What the tests of masking share."""

from django.db import connection

SECRET = "Qv7zkTm2-xw94Lpr"
CARD = "4929710425308156"
HIDDEN = "•" * 8


def columns_holding(*texts):
    """Where the database holds one of these in plain, in any case."""
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            for row in cursor.fetchall():
                for column, value in zip(cursor.description, row, strict=True):
                    stored = str(bytes(value) if isinstance(value, memoryview) else value).lower()
                    if any(text.lower() in stored for text in texts):
                        found.add(f"{table}.{column[0]}")
    return found


def page(person, address, **query):
    answer = person.client.get(address, query, follow=True)
    assert answer.status_code == 200, address
    return answer.text


def finds(person, run, text):
    return f"/runs/{run.run_id}/" in page(person, "/runs/", q=text)
