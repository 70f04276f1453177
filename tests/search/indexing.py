"""Index and search in this process, as the worker and a person would."""

from datetime import timedelta
from unittest import mock

from checkpoints import tasks
from checkpoints.models import Run
from checkpoints.search.services import sweeping


def index_runs():
    with mock.patch.multiple(sweeping, _SETTLED=timedelta(0), _SWEEP_SECONDS=600):
        tasks.index_runs()


def search(person, text, **more):
    return person.post(f"tenants/{person.tenant.slug}/searches", text=text, **more)


def found(person, text, **more):
    """The names of the runs on every page, newest first."""
    ids = []
    while not ids or more["cursor"]:
        page = search(person, text, **more).expect(200)
        ids.append([each.run_id for each in page.results])
        more["cursor"] = page.cursor
    names = {str(id_): name for id_, name in Run.objects.values_list("id", "name")}
    return [names[each] for page in ids for each in page]


def chat(agent, name, *texts, **more):
    """A run in which the user and the agent say these in turn."""
    roles = ("user", "assistant")
    messages = [{"role": roles[at % 2], "content": text} for at, text in enumerate(texts)]
    run = agent.start(name, input={"messages": messages}, **more)
    run.messages = messages
    return run
