"""Use a page's forms by their labels and buttons, as a browser without JavaScript does."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from tests.pages.desk import words


@dataclass
class _Element:
    tag: str
    said: dict
    form: dict | None
    text: str = ""
    label: "_Element | None" = None
    options: list = field(default_factory=list)


class _Elements(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found, self.open, self.form = [], [], None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        element = _Element(tag, dict(attributes), self.form)
        if tag == "form":
            self.form = element.said
        elif tag == "option":
            self.open[-1].options.append(element)
        elif tag in ("input", "select", "textarea", "button", "label"):
            element.label = self.open[-1] if self.open else None
            self.found.append(element)
        if tag in ("select", "option", "textarea", "button", "label"):
            self.open.append(element)

    def handle_endtag(self, tag):
        if self.open and self.open[-1].tag == tag:
            self.open.pop()

    def handle_data(self, data):
        if self.open:
            self.open[-1].text += data


class FormPage:
    def __init__(self, person, url):
        self.client = person.client
        self._show(self.client.get(url))

    def _show(self, response):
        self.response, self.words = response, words(response)
        self.url = response.wsgi_request.get_full_path()
        self.elements = _Elements(response.text).found
        for each in self.elements:
            if each.tag == "textarea":
                each.said["value"] = each.text.removeprefix("\n")
            elif each.options:
                chosen = [option for option in each.options if "selected" in option.said]
                option = (chosen or each.options)[0]
                each.said["value"] = option.said.get("value", option.text)
        return self

    def _label_of(self, element):
        labels = [
            each for each in self.elements if each.said.get("for", 0) == element.said.get("id")
        ]
        label = element.label or next(iter(labels), None)
        return " ".join(element.said.get("aria-label", label.text if label else "").split())

    def _labelled(self, label):
        """The field with this label, or else the first whose label begins so."""
        fields = [each for each in self.elements if each.tag not in ("label", "button")]
        labelled = [
            (self._label_of(each), each) for each in fields if each.said.get("type") != "hidden"
        ]
        found = [each for name, each in labelled if name == label]
        found += [each for name, each in labelled if name.startswith(label)]
        assert found, (label, self.words)
        return found[0]

    def value(self, label):
        return self._labelled(label).said["value"]

    def fill(self, typed):
        for label, text in typed.items():
            self._labelled(label).said["value"] = text
        return self

    def tick(self, *labels):
        for box in map(self._labelled, labels):
            for other in self.elements:
                if box.said["type"] == "radio" and other.said.get("name") == box.said["name"]:
                    other.said.pop("checked", None)
            box.said["checked"] = None
        return self

    def untick(self, label):
        del self._labelled(label).said["checked"]
        return self

    def press(self, text):
        buttons = [each for each in self.elements if each.tag == "button"]
        buttons = [each for each in buttons if each.text.strip().startswith(text)]
        assert buttons, (text, self.words)
        button, sent = min(buttons, key=lambda each: "hidden" in each.said), {}
        for each in self.elements:
            is_box = each.said.get("type") in ("checkbox", "radio")
            is_sent = "checked" in each.said if is_box else each.tag != "button" or each is button
            if each.form is button.form and "name" in each.said and is_sent:
                value = each.said.get("value", "on" if is_box else "")
                if each.tag == "input" and each.said.get("type") != "hidden":
                    value = re.sub("[\r\n]", "", value)
                sent.setdefault(each.said["name"], []).append(re.sub("\r\n?|\n", "\r\n", value))
        url = button.said.get("formaction") or button.form.get("action", "")
        url = url if url.startswith("/") else self.url.partition("?")[0] + url if url else self.url
        return self._show(self.client.post(url, sent, follow=True))
