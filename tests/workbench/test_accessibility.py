"""Every page in Chromium: axe in light and dark, the narrowest screen, the CSP, other hosts."""

import pytest

from tests.browser import faults_of_access, watch_for_trouble
from tests.workbench.crawl import crawl, route_of
from tests.workbench.planting import Planter, fill

pytestmark = pytest.mark.django_db(transaction=True)


def one_of_each(visits):
    """Of each route the page with the most kinds of element, and any that shows several more."""
    kinds = {
        visit.address: {(tag, said.get("class")) for tag, said in visit.markup.elements}
        for visit in visits
        if visit.markup and "<html" in visit.body and "#" not in visit.address
    }
    routes, shown = set(), set()
    for address in sorted(kinds, key=lambda address: -len(kinds[address])):
        if route_of(address) not in routes or len(kinds[address] - shown) > 3:
            routes.add(route_of(address))
            shown |= kinds[address]
            yield address


def test_every_page_suits_every_reader(open_as, live_server, tenant, other_tenant, monkeypatch):
    site = fill(tenant, other_tenant, Planter(), monkeypatch)
    page = open_as(site.officer)
    trouble = watch_for_trouble(page, live_server.url)
    faults = []

    for address in one_of_each(crawl(site.officer.client, site.starts, follow=False)):
        assert page.goto(live_server.url + address).ok
        faults += [f"{address}: {fault}" for fault in [*faults_of_access(page), *trouble]]
        trouble.clear()

    assert not faults, "\n".join(faults)
