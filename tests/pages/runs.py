"""Reading the pages about runs as a person does."""

import csv
import html
import io
import re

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
    response = person.client.get("/runs/", query, follow=True)
    assert response.status_code == 200, words(response)
    return re.findall(r'class="row-link"[^>]*>([^<]*)<', response.content.decode())


def sheet(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def in_order(text, *phrases):
    for phrase in phrases:
        assert phrase in text
        text = text.partition(phrase)[2]
