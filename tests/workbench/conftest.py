import pytest


@pytest.fixture
def open_as(transactional_db, live_server, page):
    """The browser's page, with the session of a person of the cast."""

    def open_as(person, address="/"):
        cookies = person.client.cookies.items()
        url = live_server.url
        page.context.add_cookies([{"name": n, "value": c.value, "url": url} for n, c in cookies])
        page.goto(url + address)
        return page

    return open_as
