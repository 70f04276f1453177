"""Read a page and send its forms, as a browser without JavaScript would."""

import csv
import html
import io
import re
from html.parser import HTMLParser


class _Fields(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self.open = {}, None

    def handle_starttag(self, tag, attributes):
        said = dict(attributes)
        if tag == "input" and said.get("type") not in ("checkbox", "radio"):
            self.values[said["name"]] = said.get("value", "")
        elif tag == "select":
            self.open = said["name"]
        elif tag == "option" and "selected" in said:
            self.values[self.open] = said["value"]


def fields(page):
    """Without the CSRF token, so that each post is a form of its own and is answered directly."""
    parser = _Fields()
    parser.feed(page.text)
    parser.values.pop("csrfmiddlewaretoken", None)
    return parser.values


def words(page):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", page.text)).split())


def csv_rows(download):
    return list(csv.DictReader(io.StringIO(download.content.decode("utf-8-sig"))))
