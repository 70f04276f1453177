"""Double-click every button of every form, in Chromium without JavaScript.

The forms are those on the pages of the access tables, and on each page that a form leads to. A new
one is filled in from its route's line in those tables, and otherwise with any text.
"""

import re
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

from django.db import transaction
from django.test import Client
from django.urls import resolve

from checkpoints.policy.services import drafts
from tenants.reading.addresses import read_origins
from tenants.services.first_run import first_run_link
from tests import cast
from tests.access.doors import NO_ONE, Door
from tests.access.page_routes import PAGES
from tests.access.test_walk import filled
from tests.accounts.app import App, set_up_app
from tests.pages.filling import fields
from tests.selections.steps import restrict
from tests.workbench.double_clicking import serving
from tests.workbench.planting import Planter, fill

NO_FORM_POSTS_TO = {
    "accounts/sso/logout/": "The identity provider's server does.",
    "accounts/unsent/": "A script does, and it only replaces what it kept before.",
}
# What to type where any text will not do, by a field's name: on every page, and on one.
TYPED = {
    "password": cast.PASSWORD,
    "oldpassword": cast.PASSWORD,
    "own_password": cast.PASSWORD,
    "password1": "another long password",
    "password2": "another long password",
    "reason": "Checked",
}
TYPED_AT = {
    "accounts/login/": {"login": "careful-1", "password": cast.PASSWORD},
    "first-run/{token}/": {"username": "admin-0"},
}
# These say that an action did not happen, so its optional result must stay empty.
WITHOUT_A_RESULT = ("did_not", "second")

_FILL = """(button, [typed, withProse]) => {
  const fields = [...button.form.elements].filter((each) => each.name && !each.disabled);
  for (const field of fields) {
    const wanted = typed[field.name];
    if (["hidden", "submit"].includes(field.type)) continue;
    if (["checkbox", "radio"].includes(field.type)) {
      const group = fields.filter((each) => each.name === field.name);
      if (!group.some((each) => each.checked)) {
        const named = group.filter((each) => each.value === wanted);
        const two = group.slice(0, field.type === "radio" ? 1 : 2);
        for (const each of named.length ? named : two) each.checked = wanted !== "";
      }
      if (field.required && field.type === "checkbox") field.checked = true;
    } else if (field.options) {
      const values = [...field.options].map((each) => each.value);
      if (values.includes(wanted)) field.value = wanted;
      else if (field.required && !field.value) field.value = values.at(-1);
    } else if (wanted !== undefined) {
      field.value = wanted;
    } else if (!field.value && (field.required || (withProse && field.type === "textarea"))) {
      field.value = field.type === "number" ? "1" : "Checked";
    }
  }
  button.form.noValidate = true;
}"""


class Button(NamedTuple):
    """Buttons that agree in all of this count as one."""

    route: str
    step: str
    label: str


class Buttons(HTMLParser):
    """Each button that posts a form, with its place among the page's buttons."""

    def __init__(self, address, html):
        super().__init__()
        self.address, self.forms, self.buttons = address, {}, []
        self.form, self.is_in_button = {}, False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        said = {name: value or "" for name, value in attributes}
        if tag == "form":
            self.form = self.forms[said.get("id")] = said
        elif tag == "input" and said.get("name") == "do":
            self.form["step"] = said.get("value", "")
        elif tag == "button":
            self.buttons.append(said | {"in": self.form, "label": ""})
            self.is_in_button = True

    def handle_endtag(self, tag):
        self.is_in_button &= tag != "button"
        if tag == "form":
            self.form = {}

    def handle_data(self, text):
        if self.is_in_button:
            self.buttons[-1]["label"] += text

    def __iter__(self):
        for place, said in enumerate(self.buttons):
            form = self.forms[said["form"]] if "form" in said else said["in"]
            is_usable = said.get("type", "submit") == "submit" and not {"disabled", "hidden"} & set(
                said
            )
            if form.get("method") == "post" and is_usable:
                target = urljoin(self.address, said.get("formaction") or form.get("action", ""))
                label = " ".join(re.sub(r"\d", "", said["label"]).split()[:2])
                name = said.get("name", "")
                step = said["value"] if name == "do" else name or form.get("step", "")
                yield Button(route_of(target), step, "" if step else label), place


def route_of(address):
    match = resolve(urlsplit(address).path)
    return re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", match.route)


class Walk:
    def __init__(self, site, page):
        self.site, self.page, self.world, self.recovery_code = site, page, {}, ""
        self.done, self.refused, self.faults = set(), {}, []
        # Whether the browser has just arrived on the page whose buttons are to be pressed.
        self.is_there = False

    def through(self, client, addresses):
        cookies = [
            {"name": name, "value": cookie.value, "url": self.site.url}
            for name, cookie in client.cookies.items()
        ]
        for address in addresses:
            if "html" in (found := client.get(address, follow=True))["Content-Type"]:
                self._press_each(found.wsgi_request.get_full_path(), found.text, cookies)

    def _press_each(self, address, html, cookies, above=()):
        """A button that was refused is tried again on the next page that has it."""
        for button, place in dict(reversed([*Buttons(address, html)])).items():
            if button not in self.done and button not in above:
                with transaction.atomic():
                    self._press(address, cookies, button, place, above)
                    transaction.set_rollback(True)

    def _press(self, address, cookies, button, place, above):
        page = self.page
        if not self.is_there:
            page.context.clear_cookies()
            page.context.add_cookies(cookies)
            page.goto(urljoin(self.site.url, address))
        self.is_there = False
        element = page.locator("button").nth(place)
        element.evaluate(_FILL, [self._typed(button), button.step not in WITHOUT_A_RESULT])
        first, second, arrival = self.site.double_click(page, element)
        if first.status >= 400 or (first.status == 200 and _errors(first.body)):
            self.refused[button] = f"{address} answered {first.status}: {_errors(first.body)}"
            return
        self.done.add(button)
        self.faults += [f"{button}: {fault}" for fault in _faults(first, second, arrival)]
        if arrival:
            onward = urlsplit(page.url)._replace(fragment="").geturl()
            self.is_there = True
            self._press_each(onward, arrival.body, page.context.cookies(), (*above, button))
            self.is_there = False

    def _typed(self, button):
        valid = PAGES[button.route].get("POST", Door(NO_ONE)).send
        typed = {name: str(filled(value, self.world)) for name, value in valid.items()}
        code = self.recovery_code
        if button.route == "accounts/authenticator/" and not button.step:
            code = App(self.page.locator("#secret").text_content()).code()
        return TYPED | {"code": code} | typed | TYPED_AT.get(button.route, {})


def _errors(html):
    """Every page ends with a hidden alert, for when it cannot refresh itself."""
    html = html.partition('id="connection-trouble"')[0]
    found = re.findall(r'(?s)(?:role="alert"|class="lead")[^>]*>(.*?)</(?:p|div)>', html)
    return " ".join(re.sub("<[^>]*>", "", " ".join(found)).split())


def _faults(first, second, arrival):
    if first.is_download:
        changed = {name for name, count in second.rows.items() if count != first.rows[name]}
        if second.body != first.body or changed - {"audit_entry"}:
            yield "the second download differs, or did more than log a read"
        return
    if grown := [name for name, count in second.rows.items() if count != first.rows[name]]:
        yield f"the second click changed {grown}"
    if (second.status, second.location) != (first.status, first.location):
        yield f"the first click led to {first.location}, the second to {second.location}"
    if arrival.method != "GET":
        yield "a reload would send the form again: call `give_an_address` or `show_once`"
    if arrival.status != 200:
        yield f"the page that it leads to answered {arrival.status}"


def pages_of_the_officer(filling, tenant):
    """The tables' pages, and pages in the states that some forms need."""
    officer, world, agent = filling.officer, filling.world, cast.Agent.create(tenant, "complaints")
    stopped, restricted = agent.start("stopped"), agent.start("restricted")
    officer.stop(stopped).expect(200)
    restrict(officer, restricted)
    rule = {"name": "Credits", "action": "credit", "approvals": 1}
    drafts.put_rule(tenant, actor=officer.row, key=drafts.NEW, rule=rule)
    return [
        *(start for start in filling.starts if _may_hold_a_form(start)),
        *(f"/jobs/{value}/" for name, value in world.items() if name.endswith("_job_id")),
        *(f"/runs/{stopped.run_id}/{page}/" for page in ("resume", "erase")),
        f"/runs/{restricted.run_id}/lift/",
        f"/jobs/bulk/?operation=stop&agent={agent.row.id}",
    ]


def _may_hold_a_form(address):
    return not re.search("^/api/|csv|/download/|/pack/", address)


def test_every_form_has_one_effect_and_one_result(request, db, new_context, settings, monkeypatch):
    with serving(is_bare=True) as site:
        walk = Walk(site, new_context(java_script_enabled=False).new_page())
        # The link for the first run works only while nobody has an account.
        walk.through(Client(), [urlsplit(first_run_link()).path])

        tenant, other_tenant = map(request.getfixturevalue, ("tenant", "other_tenant"))
        auditor = cast.Person(tenant, "auditor-2", "auditor")
        filling = fill(tenant, other_tenant, Planter(), monkeypatch)
        walk.world = filling.world
        settings.WEBHOOK_HOSTS = read_origins(walk.world["receiver"])
        careful = cast.Person(tenant, "careful-1", "admin")
        walk.recovery_code = set_up_app(careful.client).recovery_codes[0]

        walk.through(Client(), ["/accounts/login/", f"/invitations/{walk.world['token']}/"])
        walk.through(filling.officer.client, pages_of_the_officer(filling, tenant))
        walk.through(auditor.client, ["/admin/flags/"])
        unsent = fields(careful.client.get("/accounts/profile/")) | {"email": "a@bank.example"}
        careful.client.post("/accounts/unsent/", unsent)
        own_pages = ["/accounts/profile/", "/accounts/authenticator/", "/admin/sign-in/"]
        walk.through(careful.client, own_pages)

    posted_to = {route for route, doors in PAGES.items() if "POST" in doors}
    missed = posted_to - {button.route for button in walk.done} - NO_FORM_POSTS_TO.keys()
    faults = [
        *walk.faults,
        *(f"{each}: {why}" for each, why in walk.refused.items() if each not in walk.done),
        *(f"No page here has a form that posts to {route}" for route in sorted(missed)),
    ]
    assert not faults, "\n".join(faults)
