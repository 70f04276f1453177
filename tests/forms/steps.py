"""Send a form as a browser does: with the token that its page had, and with its cookies."""

import copy
import re

from django.test import Client

from audit.models import Entry
from records.reading.sentences import events_of
from tests.pages.filling import fields


class Form:
    """A form that was opened once and filled in."""

    def __init__(self, client, address, /, **typed):
        client.handler.enforce_csrf_checks = True
        page = client.get(address, follow=True)
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[1]
        self.client, self.address = client, address
        self.fields = fields(page) | {"csrfmiddlewaretoken": token, **typed}
        self.cookies = copy.deepcopy(client.cookies)

    def send(self, follow=True):
        return self.client.post(self.address, self.fields, follow=follow)

    def copy_of_the_browser(self):
        """With the cookies that it had when the form was opened."""
        form = copy.copy(self)
        form.client = Client(enforce_csrf_checks=True)
        form.client.cookies = copy.deepcopy(self.cookies)
        return form

    def send_and_drop_the_answer(self):
        """As the first click of a double click does."""
        return self.copy_of_the_browser().send(follow=False)


def address_of(page):
    return page.redirect_chain[-1][0]


def changes():
    """The events of all entries but reads."""
    entries = Entry.objects.exclude(event__in=events_of("reads")).order_by("id")
    return list(entries.values_list("event", flat=True))
