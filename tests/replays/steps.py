"""Start a replay, and run its cases as a candidate that speaks plain HTTP."""

from types import SimpleNamespace

from django.test import Client

from tests import cast


def start_replay(person, *claims, prepare=True, **body):
    """Returns the candidate, who holds the replay's key."""
    if claims:
        body["action_ids"] = [claim.action_id for claim in claims]
    body.setdefault("reason", "A new prompt")
    started = person.post(f"tenants/{person.tenant.slug}/replays", **body).expect(202)
    if prepare:
        cast.do_jobs()
    return Candidate(started.replay_id, started.key)


class Candidate(cast.Agent):
    def __init__(self, replay_id, key):
        self.replay_id, self.key, self.path = replay_id, key, f"replays/{replay_id}"
        cast.Caller.__init__(self, Client(headers={"Authorization": f"Bearer {key}"}))

    def status(self):
        return self.get(self.path).expect(200)

    def counts(self):
        return {verdict: count for verdict, count in self.status().counts.items() if count}

    def cases(self, **filters):
        return self.get(f"{self.path}/cases", limit=200, **filters).expect(200).results

    def take(self, case=None, **more):
        """Resume a case's fork. The run that it returns has a `lease`, a `state` and its `case`."""
        case = case or self.cases(pending=True)[0]
        reply = self.post("runs/resume", user_id=case.user_id, run=case.run, **more).expect(200)
        state = reply.checkpoint.state
        return SimpleNamespace(**reply.run | {"lease": reply.lease, "state": state, "case": case})

    def decide(self, *amounts, case=None):
        """Run a case that refunds these amounts, and return it with its verdict."""
        fork = self.take(case)
        for place, amount in enumerate(amounts):
            self.claim(fork, "refund", key=f"new-{place}", amount=amount).expect(200, 403, 409)
        return self.end(fork)

    def end(self, fork, outcome="finished", **more):
        self.finish(fork, outcome, lease=fork.lease, **more).expect(200)
        return self.get(f"{self.path}/cases/{fork.case.case_id}").expect(200)

    def look_up(self, fork, name, occurrence=1, **arguments):
        path = f"{self.path}/cases/{fork.case.case_id}/lookups"
        return self.post(path, name=name, arguments=arguments, occurrence=occurrence).expect(200)


def user(text):
    return {"role": "user", "content": text}


def says(text):
    return {"role": "assistant", "content": text}


def calls(name, result=None, **arguments):
    """A tool's call, and its result if there is one."""
    call = {"type": "tool_use", "id": f"{name}-{result}", "name": name, "input": arguments}
    answer = {"type": "tool_result", "tool_use_id": call["id"], "content": result}
    asked = {"role": "assistant", "content": [call]}
    return [asked] if result is None else [asked, {"role": "user", "content": [answer]}]


def refunded(agent, name="chat-1", amount=100, user_id="u-17", **more):
    """A chat of one turn that asks for a refund. Returns the claim, with its `run`."""
    messages = [user(f"Refund me, in {name}")]
    run = agent.start(name, user_id, input={"messages": messages}, **more)
    agent.save(run, {"messages": messages + calls("refund", amount=amount)}).expect(201)
    claim = agent.claim(run, "refund", amount=amount).expect(201, 202, 403)
    claim.run = run
    if claim.http == 201:
        agent.report(claim, result={"receipt": name}).expect(200)
    return claim
