"""Use the policy's editor as a browser without JavaScript would."""

import html
import re
from html.parser import HTMLParser
from urllib.parse import urljoin

DRAFT = "/policy/draft/"


class _Form(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self.open = {}, None

    def handle_starttag(self, tag, attributes):
        said = dict(attributes)
        if tag == "input" and said.get("type") in ("checkbox", "radio"):
            if "checked" in said:
                self.values.setdefault(said["name"], []).append(said.get("value", "on"))
        # Without the token, each post is a form of its own.
        elif tag == "input" and said["name"] != "csrfmiddlewaretoken":
            self.values[said["name"]] = said.get("value", "")
        elif tag in ("select", "textarea"):
            self.open = tag, said["name"]
        elif (
            tag == "option"
            and self.open
            and ("selected" in said or self.open[1] not in self.values)
        ):
            self.values[self.open[1]] = said["value"]

    def handle_data(self, data):
        if self.open and self.open[0] == "textarea":
            self.values[self.open[1]] = "\r\n".join(data.removeprefix("\n").splitlines())

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self.open = None


def inputs(page):
    parser = _Form()
    parser.feed(page.text[page.text.index("<main") :])
    return parser.values


def send(person, page, typed=None, **button):
    form = inputs(page) | (typed or {}) | button
    return person.client.post(page.request["PATH_INFO"], form, follow=True)


def new_rule(person, action="refund", name="A rule"):
    page = person.client.get(f"{DRAFT}rules/new/")
    return send(person, page, {"name": name}, use_action=action)


def follow(person, page, label):
    """`label` is how a link's words, or its label for screen readers, begin."""
    for address, rest in re.findall(r'<a [^>]*?href="([^"]*)"(.*?)</a>', page.text, re.S):
        if f'aria-label="{label}' in rest or re.sub("^[^>]*>|<[^>]*>", "", rest).startswith(label):
            return person.client.get(urljoin(page.request["PATH_INFO"], html.unescape(address)))
    raise AssertionError(f"No link says {label}")


def open_rule(person, name):
    return follow(person, person.client.get(DRAFT), f"Edit {name}")


def open_preview(person):
    return follow(person, person.client.get(DRAFT), "Preview")


def offered(page, list_id):
    found = re.search(rf'<datalist id="{list_id}">(.*?)</datalist>', page.text, re.S)[1]
    return dict(re.findall(r'value="([^"]*)" label="([^"]*)"', found))


def look_up(agent, run, tool, result, /, **arguments):
    saved = {"name": tool, "arguments": arguments, "result": result}
    agent.save(run, {"input": {}, "steps": {}, "lookups": {tool: saved}}).expect(201)
