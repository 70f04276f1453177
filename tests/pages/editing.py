"""Open a form that edits something, and send it, at once or later."""

import re

from tests.policy.editing import _Form


def editing_forms(page):
    """Each such form on the page: what it holds, with its first button pressed."""
    for form in re.findall("<form.*?</form>", page.text, re.S):
        if 'name="based_on"' in form:
            parser = _Form()
            parser.feed(form)
            pressed = re.search(r'<button[^>]* name="(do)" value="(?!delete|read)(\w+)"', form)
            yield parser.values | dict([pressed.groups()] if pressed else [])


def opened(client, address, do=None):
    forms = editing_forms(client.get(address))
    return next(form for form in forms if do in (None, form.get("do")))


def edit(client, address, typed, **options):
    """Send just `typed`, from a form that was opened a moment ago."""
    based_on = opened(client, address, typed.get("do"))["based_on"]
    return client.post(address, {"based_on": based_on, **typed}, **options)
