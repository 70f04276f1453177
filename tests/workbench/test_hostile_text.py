"""Markup, formulas and direction overrides stay visible text, wherever they are shown."""

import csv
import io

from tests.workbench.crawl import crawl
from tests.workbench.planting import Planter, fill

OVERRIDE = "\u202e"
# References that no page shows: an action's key.
NOT_SHOWN = {"doneid", "failedid", "rejectedid", "editedid", "waitingid"}


class Hostile(Planter):
    def content(self, name):
        return f"=cmd(){name}{OVERRIDE}\"'><script bad>![a](/bad.png)"


def faults_of_a_page(markup):
    for tag, attributes in markup.elements:
        if "bad" in attributes or attributes.get("src", "").endswith("bad.png"):
            yield f"became an element: {tag} {attributes}"
        if attributes.get("href", "").startswith(("=cmd", "/bad")):
            yield f"became a link: {attributes}"
        if OVERRIDE in "".join(attributes.values()):
            yield f"hides an override in {tag} {attributes}"
    if (at := markup.text.find(OVERRIDE)) >= 0:
        yield f"hides an override: {markup.text[max(at - 60, 0) : at + 1]!r}"


def faults_of_a_sheet(body):
    for row in csv.reader(io.StringIO(body.removeprefix("\ufeff"))):
        for cell in row:
            if cell.lstrip().startswith("=") or OVERRIDE in cell:
                yield f"holds the cell {cell!r}"


def test_hostile_text_stays_visible_text_on_every_page_and_in_csv(
    tenant, other_tenant, monkeypatch
):
    planter = Hostile()
    site = fill(tenant, other_tenant, planter, monkeypatch)
    faults, on_pages, in_sheets = [], "", ""

    for visit in crawl(site.officer.client, site.starts):
        if visit.markup:
            faults += [f"{visit.address} {fault}" for fault in faults_of_a_page(visit.markup)]
            on_pages += visit.markup.text
        elif visit.kind == "text/csv":
            faults += [f"{visit.address} {fault}" for fault in faults_of_a_sheet(visit.body)]
            in_sheets += visit.body

    assert not faults, "\n".join(faults)
    as_shown = {
        name: planter.content(name).replace(OVERRIDE, "⟨U+202E⟩") for name in planter.fields
    }
    assert {name for name, text in as_shown.items() if text not in on_pages} <= NOT_SHOWN
    assert "'=cmd()customer⟨U+202E⟩" in in_sheets
