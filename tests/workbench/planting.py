"""Runs with a chosen text in every field that an agent or a person fills."""

import json
from dataclasses import dataclass, field
from types import SimpleNamespace
from urllib.parse import urlsplit

from checkpoints.search.queries.selections import Match
from tests import cast
from tests.access import world as access_world
from tests.replays.steps import calls, says, start_replay, user
from tests.selections.steps import previewed
from tests.workbench.crawl import page_addresses


@dataclass
class Planter:
    """Subclasses say what goes into each field. `fields` gathers the names of those filled."""

    fields: set = field(default_factory=set)

    def content(self, name):
        return f"The {name}"

    def text(self, name):
        self.fields.add(name)
        return self.content(name)

    def reference(self, name):
        return self.text(name)

    def first_state(self):
        """What the runs of the access tables' world start with."""
        return {}

    def afterwards(self, agent, reviewer, runs):
        """Called with the runs, once all has been planted in them."""

    def document(self, name):
        return {
            "value": self.text(f"{name}value"),
            self.text(f"{name}key"): 1,
            "packed": json.dumps({"inner": self.text(f"{name}json")}),
        }

    def state(self):
        function = {"name": self.text("tool"), "arguments": json.dumps(self.document("call"))}
        messages = [
            {"role": "user", "content": self.text("message")},
            {"role": "assistant", "tool_calls": [{"id": "1", "function": function}]},
            {"role": "tool", "tool_call_id": "1", "content": self.text("toolresult")},
        ]
        records = [{"id": number, self.text("column"): self.text("cell")} for number in (1, 2)]
        return {**self.document("state"), "messages": messages, "records": records}

    def plant(self, agent, reviewer):
        """Returns the addresses of all that it made."""
        text, reference = self.text, self.reference
        names = ("customer", "case", "source", "rule", "decision", "model", "version")
        tags = {name: reference(name) for name in names}
        made, runs = [], []

        def start(name):
            run = agent.start(reference(name), reference("user"), tags=tags, label=text("label"))
            made.append(run)
            runs.append(run)
            return run

        def claim(run, name):
            action = {"key": reference(f"{name}id"), "summary": text("summary")}
            return agent.claim(run, reference(name), **action, **self.document("param"))

        def release(run, name):
            made.append(review := claim(run, name).expect(202).review)
            reviewer.approve(review, reason=text("approval")).expect(201)
            return claim(run, name).expect(201)

        run = start("run")
        plan = [{"step": text("plan"), "status": "active"}]
        turn = {"decision": reference("turn")}
        saved = agent.save(run, self.state(), label=text("label"), plan=plan, tags=turn).expect(201)
        note = {"text": text("note"), "checkpoint_id": saved.checkpoint_id}
        reviewer.post(f"runs/{run.run_id}/notes", **note).expect(201)
        done, failed = release(run, "done"), release(run, "failed")
        agent.report(done, result=self.document("result")).expect(200)
        agent.report(done, ok=False, error=text("dispute")).expect(409)
        agent.report(failed, ok=False, error=text("error")).expect(200)
        made.append(rejected := claim(run, "rejected").review)
        reviewer.reject(rejected, text("rejection")).expect(201)
        made.append(edited := claim(run, "edited").review)
        reviewer.edit(edited, value=text("edit")).expect(201)
        made.append(waiting := claim(run, "waiting").review)
        made.append(reviewer.fork(saved, reference("fork")).expect(201))

        asking = start("asking")
        made.append(asked := agent.ask(asking, text("request"), question=text("question")))
        reviewer.decide(asked, "respond", answer=text("answer")).expect(201)
        made.append(agent.ask(asking, text("request"), question=text("question")).expect(201))
        broken = start("broken")
        agent.finish(broken, "failed", error=text("failure")).expect(200)
        reviewer.stop(start("stopped"), text("stop")).expect(200)
        back = start("back")
        agent.save(back, self.document("state")).expect(201)
        made.append(reviewer.roll_back(back, 1, reason=text("rollback")).expect(202))

        self.afterwards(agent, reviewer, runs)

        step = f"/checkpoints/{saved.checkpoint_id}/"
        return [
            *(urlsplit(each.url).path for each in made),
            *(f"/actions/{each.action_id}/" for each in (done, failed)),
            *(
                step + end
                for end in ("", "?view=raw", "download/", "compare/", "compare/?view=raw")
            ),
            *(f"/runs/{run.run_id}/{end}" for end in ("?whole=1", "?format=csv", "case/")),
            *(f"/runs/{run.run_id}/rollback/?to={run.head_id}{end}" for end in ("", "&format=csv")),
            f"/reviews/{waiting.review_id}/edit/",
            *(f"/runs/{run.run_id}/{end}/" for end in ("pick", "checkpoints", "access-report")),
            f"/queue/runs/{broken.run_id}/",
            f"/api/v1/checkpoints/{saved.checkpoint_id}/diff",
            f"/api/v1/checkpoints/{saved.checkpoint_id}",
            *(f"/api/v1/runs/{run.run_id}/{end}" for end in ("actions", "notes", "plan", "events")),
            f"/api/v1/runs/{run.run_id}/conversation",
            *(f"/api/v1/actions/{each.action_id}/grounds" for each in (done, failed)),
            f"/api/v1/actions/{waiting.action.action_id}/grounds",
        ]

    def plant_replay(self, agent, officer):
        """A signed-off replay of a chat and of a run in steps. Returns the addresses."""
        text, reference = self.text, self.reference
        opening, step = [says(text("offer")), user(text("wish"))], text("step")

        def claim(agent, run, key, params):
            return agent.claim(run, reference("act"), key=key, **self.document(params))

        def went_on(agent, run):
            said = [*calls(text("tool"), text("found"), **self.document("call")), says(text("end"))]
            agent.save(run, {"messages": opening + said}, label=text("label")).expect(201)

        chat, driven = (
            agent.start(reference(name), reference("user"), input=state | self.first_state())
            for name, state in (("chat", {"messages": opening}), ("driven", {}))
        )
        claims = [claim(agent, chat, "1", "edited"), claim(agent, chat, "2", "rejected")]
        officer.edit(claims[0].review, value=text("edit")).expect(201)
        officer.reject(claims[1].review, text("rejection")).expect(201)
        went_on(agent, chat)
        agent.save(driven, {"step": 2}, label=step).expect(201)
        claims.append(claim(agent, driven, "1", "driven"))
        candidate = start_replay(officer, *claims, reason=text("replay"), step=step)
        candidate.post(f"{candidate.path}/version", version=reference("version")).expect(200)
        page = f"/{candidate.path}/"
        ends = [""]
        addresses = [
            f"/actions/{each.action_id}/{end}" for each in claims for end in ("", "replay/")
        ]
        for case in candidate.cases():
            fork, ends = candidate.take(case), [*ends, f"cases/{case.case_id}/"]
            live = f"{candidate.path}/cases/{case.case_id}/live-calls"
            candidate.post(live, name=reference("allowed")).expect(200)
            claim(candidate, fork, "1", "changed").expect(409)
            went_on(candidate, fork)
            candidate.end(fork, "failed", error=text("crash"))
            head = officer.run(fork).head_id
            addresses += [
                f"/runs/{fork.run_id}/",
                f"/checkpoints/{head}/compare/?base={chat.head_id}",
            ]
        signed = {"accepted": True, "reason": text("signoff")}
        officer.post(f"{candidate.path}/sign-off", **signed).expect(200)
        addresses += [page + end for end in (*ends, "report/", "report/?format=csv")]
        return [*addresses, f"/api/v1/{candidate.path}", f"/api/v1/{candidate.path}/cases"]


def fill(tenant, other_tenant, planter, monkeypatch):
    """The planter's runs, and the access tables' world with its text in place of the marker."""
    monkeypatch.setattr(access_world, "MARKER", planter.text("world"))
    callers = access_world.make_callers(tenant, other_tenant)
    world = access_world.make_world(tenant, callers, **planter.first_state())
    planted = planter.plant(callers["agent"], callers["reviewer"])
    officer = cast.Person(tenant, "officer-1", "reviewer", "auditor", "admin", "reveal")
    officer.row.is_operator = True
    officer.row.save()
    planted += planter.plant_replay(callers["agent"], officer)
    everything = (Match(run.id, run.head_seq) for run in tenant.runs.all())
    selection_id = previewed(officer, "hold", *everything).split("/")[2]
    selections = dict.fromkeys(("selection_id", "revealers_selection_id"), selection_id)
    starts = [*planted, *page_addresses(world | selections)]
    return SimpleNamespace(
        officer=officer, reviewer=callers["reviewer"], world=world, starts=starts
    )
