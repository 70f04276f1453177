"""Two reviewers, signed in to the real server."""

from tests.processes import wait_until
from waypost_client import Review


class Officers:
    """One starts things and the other decides, as four eyes demand."""

    def __init__(self, server, first, second):
        self._first = server.sign_in(first)
        self._second = server.sign_in(second)

    def decide(self, review, decision, reason="Checked", **fields):
        body = {"digest": review.digest, "decision": decision, "reason": reason, **fields}
        _call(self._second, f"/reviews/{review.review_id}/decisions", body)

    def record(self, action, **outcome):
        _call(self._first, f"/actions/{action.action_id}/result", outcome)

    def settle(self, action, **outcome):
        _call(self._second, f"/actions/{action.action_id}/settlement", {"reason": "Seen"} | outcome)

    def stop(self, run):
        _call(self._first, f"/runs/{run.run_id}/stop", {"reason": "Looks wrong"})

    def suspend(self, tenant, agent):
        _call(self._first, f"/tenants/{tenant}/agents/{agent}/suspension", {"reason": "Bad rule"})

    def retry(self, run):
        _call(self._first, f"/runs/{run.run_id}/retries", {})

    def ask_to_resume(self, run):
        return Review.parse(_call(self._first, f"/runs/{run.run_id}/reviews", {"summary": "Fine"}))

    def roll_back(self, run, seq):
        """Return the resume review that follows."""
        checkpoints = self._list(f"/checkpoints?run_id={run.run_id}")
        body = {
            "checkpoint_id": checkpoints[-seq]["checkpoint_id"],
            "reason": "Bad data",
        }
        path = f"/runs/{run.run_id}/rollbacks"
        answer = self._first.post(f"/api/v1{path}", json=body)
        if answer.status_code == 409:
            acknowledged = [action["action_id"] for action in answer.json()["actions"]]
            job = _call(self._first, path, body | {"acknowledge": acknowledged})
        else:
            job = answer.raise_for_status().json()
        self.wait_for(job)
        [review] = self._list(f"/reviews?run_id={run.run_id}&status=pending")
        return Review.parse(review)

    def review_at(self, url):
        [review] = [each for each in self._list("/reviews?status=pending") if each["url"] == url]
        return Review.parse(review)

    def set_policy(self, admin, tenant, policy):
        job = admin.put(f"/api/v1/tenants/{tenant}/policy", json=policy).raise_for_status().json()
        _call(self._second, f"/jobs/{job['job_id']}/approval", {})
        self.wait_for(job)

    def wait_for(self, job):
        path = f"/api/v1/jobs/{job['job_id']}"
        wait_until(lambda: self._first.get(path).json()["status"] == "done", "the job")

    def _list(self, path):
        return self._first.get(f"/api/v1{path}&limit=200").raise_for_status().json()["results"]


def _call(person, path, body):
    answer = person.post(f"/api/v1{path}", json=body)
    assert answer.is_success, answer.text
    return answer.json()
