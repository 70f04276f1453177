"""Read and fill in the queue's pages as a person does."""

import html
import re
from datetime import timedelta

from django.utils import timezone
from django.utils.html import strip_tags

CARD = "4111111111111111"


def words(response):
    """The page's own text, without the header and the footer."""
    main = response.text.partition("<main")[2].partition("</main>")[0]
    return " ".join(html.unescape(strip_tags("<main" + main.replace("><", "> <"))).split())


def queue_rows(person, query=""):
    """Each row's title and address."""
    page = person.client.get(f"/{query}")
    assert page.status_code == 200
    found = re.findall(r'<a class="row-link" href="([^"]+)">([^<]*)</a>', page.text)
    return {html.unescape(title): html.unescape(address) for address, title in found}


def address(review):
    return f"/reviews/{review.review_id}/"


def read(person, review):
    return words(person.client.get(address(review)))


def last_step(person, review):
    """What the review's page fetches once it has loaded."""
    assert f'hx-get="{address(review)}?changes"' in person.client.get(address(review)).text
    part = person.client.get(address(review) + "?changes", headers={"HX-Request": "true"})
    return " ".join(html.unescape(strip_tags(part.text)).split())


def press(person, review, do, query="", **typed):
    form = {"do": do, "digest": review.digest, **typed}
    return person.client.post(address(review) + query, form)


def let_pass(time_machine, **length):
    time_machine.move_to(timezone.now() + timedelta(**length))
