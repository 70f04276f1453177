import html
import re

from tests.pages.runs import sheet, words


def act(agent, name, /, *, run=None, ok=True, **params):
    """Claim an action, in a run of its own unless one is given. If it goes, report it."""
    act.runs += 1
    run = run or agent.start(f"run-{act.runs}", user_id=f"u-{act.runs}", input=params)
    claim = agent.claim(run, name, key=f"key-{act.runs}", **params).expect(201, 202)
    if claim.status == "go" and ok is not None:
        agent.report(claim, ok, **({} if ok else {"error": "Declined"})).expect(200)
    claim.run = run
    return claim


act.runs = 0


def open_list(person, **filters):
    return person.client.post("/actions/", filters, follow=True)


def link(page, pattern):
    return "/actions/" + html.unescape(
        re.search(rf'href="([?][^"]*)">(?:<svg(?:(?!</svg>).)*</svg>)?{pattern}', page.text)[1]
    )


def ids_on(page):
    assert page.status_code == 200, words(page)
    return re.findall(r'class="row-link" href="/actions/([^/]+)/"', page.text)


def listed(person, **filters):
    return ids_on(open_list(person, **filters))


def answered(person, **filters):
    page = person.get("tenants/retail/actions", **filters).expect(200)
    return [each.action_id for each in page.results]


def ids(*claims):
    """As a list has them, which is the newest first."""
    return [each.action_id for each in reversed(claims)]


def download(person, words="Download CSV", **filters):
    return sheet(person.client.get(link(open_list(person, **filters), words)))
