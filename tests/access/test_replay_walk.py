"""Every route of the API, aimed at a replay's fork, with each kind of key."""

from audit.models import Entry
from audit.refusals import REFUSED
from tests.access.api_routes import API
from tests.access.test_walk import knock, undone
from tests.access.world import make_callers, make_world
from tests.replays.steps import start_replay

IN_THE_FORK = "quokka5521"
# The routes that name a run, or something in one, and that a replay's own key passes.
OWN = {
    "GET checkpoints/{checkpoint_id}",
    "GET checkpoints/{checkpoint_id}/state",
    "GET checkpoints/{checkpoint_id}/diff",
    "GET runs/{run_id}",
    "GET runs/{run_id}/actions",
    "POST runs/{run_id}/actions",
    "POST runs/{run_id}/finish",
    "GET runs/{run_id}/plan",
    "POST runs/{run_id}/plan",
    "GET actions/{action_id}",
}


def walk(caller, world):
    """The routes that it passed, that showed the fork's content, and that wrote to its log."""
    later = Entry.objects.filter(stream=world["run_id"], id__gt=Entry.objects.latest("id").id)
    passed, shown, touched = set(), set(), set()
    for route, doors in API.items():
        for method, door in doors.items():
            with undone(caller.client):
                answer = knock(caller.client, method, f"api/v1/{route}", door, world)
                if later.exclude(event=REFUSED).exists():
                    touched.add(f"{method} {route}")
            assert answer.status_code < 500, route
            is_aimed = any(f"{{{name}_id}}" in route for name in ("run", "checkpoint", "action"))
            if is_aimed and (answer.status_code < 400 or b'"dry_run"' in answer.content):
                passed.add(f"{method} {route}")
            if IN_THE_FORK.encode() in answer.content:
                shown.add(f"{method} {route}")
    return passed, shown, touched


def test_only_a_replays_own_key_reaches_its_fork_and_only_until_it_is_spent(tenant, other_tenant):
    callers = make_callers(tenant, other_tenant)
    world, own = make_world(tenant, callers), callers["candidate"]
    fork = own.take()
    saved = own.save(fork, {"note": IN_THE_FORK}, label=IN_THE_FORK).expect(201)
    claim = own.claim(fork, "pay", to=IN_THE_FORK).expect(409)
    other = start_replay(callers["revealer"], run_ids=[world["run_id"]])
    world |= {"run_id": fork.run_id, "failed_run_id": fork.run_id, "lease": fork.lease}
    world |= {"checkpoint_id": saved.checkpoint_id, "action_id": claim.action_id}
    nothing = set(), set(), set()

    passed, shown, touched = walk(own, world)

    assert passed == OWN <= touched
    assert "GET checkpoints" in shown
    for stranger in (other, callers["agent"], callers["other_agent"]):
        assert walk(stranger, world) == nothing
    own.end(fork)
    assert walk(own, world) == nothing
