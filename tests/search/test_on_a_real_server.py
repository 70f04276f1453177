from tests.cast import Reply
from tests.processes import wait_until
from tests.signed_in import SignedIn


def test_the_worker_indexes_a_new_message(shared_server):
    people = {"searcher-1": ["reviewer"]}
    keys = shared_server.populate("searching", people=people, agents=["support"])
    state = {"messages": [{"role": "user", "content": "My code is ZFA04Y"}]}
    agent, reviewer = shared_server.client(keys["support"]), SignedIn(shared_server, "searcher-1")

    saved = Reply.of(agent.post("/api/v1/checkpoints", json={"user_id": "u-1", "state": state}))

    def search():
        return reviewer.post("tenants/searching/searches", text="zfa04y").expect(200)

    wait_until(lambda: not search().unindexed, "the worker")
    assert [each.run_id for each in search().results] == [saved.run_id]
