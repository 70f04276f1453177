"""A person at a real server."""

from tests.cast import Caller, Person, Reply
from tests.processes import wait_until


class SignedIn(Person):
    """The cast's person, over HTTP."""

    def __init__(self, server, username):
        Caller.__init__(self, server.sign_in(username))

    def get(self, path, /, **filters):
        return Reply.of(self.client.get(f"/api/v1/{path}", params=filters))

    def send(self, method, path, body="", *, headers=None):
        return Reply.of(self.client.request(method, f"/api/v1/{path}", content=body))

    def every(self, path, **filters):
        page = self.get(path, limit=200, **filters).expect(200)
        rows = page.results
        while page.next:
            page = Reply.of(self.client.get(page.next))
            rows += page.results
        return rows

    def job(self, job):
        return self.get(f"jobs/{job.job_id}").expect(200)

    def see_through(self, job, **more):
        self.approve_job(job, **more).expect(200)
        wait_until(lambda: self.job(job).status == "done", "the job")
