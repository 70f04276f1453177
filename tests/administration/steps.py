"""What admins do on their pages."""

import html
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from django.db import connection
from django.test import Client

from audit.models import Entry
from records.reading.sentences import sentence
from tests import cast
from tests.pages.editing import edit


def snippet(page, name):
    return html.unescape(re.search(f'<pre class="code-block" id="{name}">([^<]*)', page.text)[1])


def hidden_fields(page):
    """Without the CSRF token, so that each post is a form of its own."""
    main = page.text.partition("<main")[2]
    return dict(re.findall(r'<input type="hidden" name="(?!csrf)(\w+)" value="([^"]*)"', main))


def link_on(page):
    return urlsplit(snippet(page, "link")).path


def invite(admin, invitee, *roles):
    form = {"invitee": invitee, "roles": roles}
    return link_on(admin.client.post("/admin/invitations/new/", form))


def join(link, username, client=None, password=cast.PASSWORD):
    form = {"username": username, "password": password, "time_zone": "UTC"}
    return (client or Client()).post(link, form)


def set_roles(admin, person, *roles):
    return edit(admin.client, f"/admin/people/{person.row.id}/", {"roles": roles})


def remove(admin, person):
    return admin.client.post(f"/admin/people/{person.row.id}/remove/")


def on_agent(admin, agent, do, **form):
    address, typed = f"/admin/agents/{agent.row.id}/", {"do": do, **form}
    if do in ("role", "restrict"):
        return edit(admin.client, address, typed)
    return admin.client.post(address, typed)


def on_key(admin, agent, do, **form):
    key = agent.row.keys.earliest("created_at")
    return admin.client.post(f"/admin/keys/{key.id}/", {"do": do, **form})


def holder_of(page):
    """A caller with the key that the page shows."""
    return cast.Caller(Client(headers={"Authorization": f"Bearer {snippet(page, 'key')}"}))


def connect(admin, *agents, name="Cards"):
    form = {"name": name, "agents": [agent.row.id for agent in agents]}
    assert admin.client.post("/admin/networks/new/", form).status_code == 302
    return f"/admin/networks/{admin.tenant.networks.get(name=name).id}/"


def logged(event):
    entries = Entry.objects.filter(event=event).order_by("id")
    return [f"{entry.actor_name} {sentence(entry)}" for entry in entries]


def at_once(*calls):
    start = threading.Barrier(len(calls))

    def work(call):
        try:
            start.wait()
            return call()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(work, calls))
