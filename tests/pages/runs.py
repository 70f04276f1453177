"""Reading the pages about runs as a person does."""

import csv
import html
import io
import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

CARD = "4111111111111111"


def words(response):
    body = response.content.decode().partition("<main")[2] or response.content.decode()
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", body)).split())


def read(person, path, /, **query):
    response = person.client.get(path, query)
    assert response.status_code == 200, words(response)
    return words(response)


def page(run, rest=""):
    return f"/runs/{run.run_id}/{rest}"


def listed(person, **query):
    response = person.client.get("/runs/", query)
    assert response.status_code == 200, words(response)
    return re.findall(r'class="row-link"[^>]*>([^<]*)<', response.content.decode())


def sheet(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def in_order(text, *phrases):
    for phrase in phrases:
        assert phrase in text
        text = text.partition(phrase)[2]


def queries_for(person, path):
    """Leaves out the session's, which is written again only now and then."""
    with CaptureQueriesContext(connection) as made:
        read(person, path)
    return sum(not re.search("django_session|SAVEPOINT", query["sql"]) for query in made)
