"""The `run` that an agent's function is given: its steps, look-ups, actions and so on."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias

from waypost_client import errors, model_messages, values
from waypost_client.arguments import named_arguments
from waypost_client.errors import ActionFailed, NotJSON
from waypost_client.memory import Ledger, Memory, Section, denial_of, is_outdated
from waypost_client.outcomes import describe, failure_text, storable
from waypost_client.plans import PlanSteps, plan_items, ticked_off
from waypost_client.results import Action, Claim, Resumed, RunInfo
from waypost_client.routes import Routes, Tags
from waypost_client.runtime import blocking
from waypost_client.unwinding import Unwind, Waiting, after_release, unwinding

logger = logging.getLogger("waypost_client")

StepTags: TypeAlias = Tags | Callable[[Any], Tags] | None
ActionFunction: TypeAlias = Callable[[Any, str], Any]

LONGEST_LABEL = 500


@dataclass(frozen=True)
class Performed:
    """An action as the agent `requested` it, and the `params` that it ran with."""

    name: str
    requested: Any
    params: Any

    @property
    def edit(self) -> str | None:
        """What a reviewer changed, in a sentence for a model. None if nothing."""
        return model_messages.edit(self.requested, self.params)


class AsyncRun:
    """A run under a lease. `input` is what it was started with, and `info` its record."""

    def __init__(self, routes: Routes, resumed: Resumed, lease: str) -> None:
        self.info: RunInfo = resumed.run
        self.input: Any = values.round_trip(resumed.state["input"])
        self.last_action: Performed | None = None
        # Raised again by each later call, in case the agent's function swallowed it.
        self._unwound: Unwind | None = None
        self._routes = routes
        self._runtime = routes.connection.runtime
        self._lease = lease
        self._memory = Memory(resumed.state)
        # After a rollback to the last checkpoint, the function may end with another result.
        self._head_has_result = "result" in resumed.state
        self._ledger = Ledger(resumed.actions)
        self._action_counts: Counter[str] = Counter()
        self._questions = 0
        self._plan: list[dict[str, str]] | None = None
        self._saved_plan = plan_items(resumed.run.plan)
        self._passed: list[tuple[str, str]] = []
        self._busy = False

    async def step(
        self,
        label: str,
        function: Callable[..., Any],
        /,
        *args: Any,
        tags: StepTags = None,
        **kwargs: Any,
    ) -> Any:
        """Call `function(*args, **kwargs)` and save its result, unless that is saved already.

        The result is returned as JSON gives it back, so a replay sees what the first run saw.
        """
        with self._exclusive_call():
            self._runtime.check(function)
            slot = self._memory.visit("steps", label)
            if slot in self._memory.saved("steps"):
                self._passed.append((label, "done"))
            else:
                returned = await self._take_step(label, lambda: function(*args, **kwargs))
                result = values.round_trip(returned, f"In step {label!r}, result")
                await self._remember("steps", slot, result, label, _tags_for(result, tags))
            return values.round_trip(self._memory.saved("steps")[slot])

    async def lookup(
        self,
        name: str,
        function: Callable[..., Any],
        /,
        *args: Any,
        label: str | None = None,
        tags: StepTags = None,
        **kwargs: Any,
    ) -> Any:
        """A step that reads a record. Its arguments are saved too, and it counts as a tool's call.

        Reviewers take its result for fact, so it must not be a model's output. A replay with
        other arguments calls the function again. `label` names the checkpoint.
        """
        with self._exclusive_call():
            self._runtime.check(function)
            label = label or name
            named = named_arguments(function, args, kwargs)
            arguments = values.round_trip(named, f"In look-up {name!r}, arguments")
            slot = self._memory.visit("lookups", name)
            saved = self._memory.saved("lookups").get(slot)
            if saved and saved["name"] == name and values.same(saved["arguments"], arguments):
                result = saved["result"]
                self._passed.append((label, "done"))
            elif not saved and self._memory.next_is_saved("steps", label):
                # It was a step when this run passed here, and what followed rests on that result.
                result = self._memory.saved("steps")[self._memory.visit("steps", label)]
                self._passed.append((label, "done"))
            else:
                returned = await self._look_up(name, arguments, lambda: function(*args, **kwargs))
                result = values.round_trip(returned, f"In look-up {name!r}, result")
                record = {"name": name, "arguments": arguments, "result": result}
                await self._remember("lookups", slot, record, label, _tags_for(result, tags))
            return values.round_trip(result)

    async def act(
        self,
        name: str,
        function: ActionFunction,
        params: Mapping[str, Any] | None = None,
        *,
        summary: str | None = None,
        label: str | None = None,
        key: str | None = None,
        tags: StepTags = None,
    ) -> Any:
        """Call `function(params, idempotency_key)` once Waypost allows it, and never again.

        The function gets the approved parameters, which a reviewer may have edited, and
        `last_action` then has them. Reviewers see `summary`; `label` names the next checkpoint.
        """
        with self._exclusive_call():
            self._runtime.check(function)
            label = label or summary or name
            if key is None:
                self._action_counts[name] += 1
                key = f"{name}:{self._action_counts[name]}"
            slot = self._memory.visit("actions", key)
            requested = values.round_trip({} if params is None else params, "params")
            record = {"name": name, "requested": requested}
            self.last_action = None

            if saved := await self._replayed_action(key, slot, record):
                ran = values.round_trip(saved.get("edited", requested))
                self.last_action = Performed(name, requested, ran)
                self._passed.append((label, "failed" if "error" in saved else "done"))
                if "error" in saved:
                    raise ActionFailed(saved["error"])
                return values.round_trip(saved["result"])

            try:
                claim = await self._claim(name, requested, key, summary)
                record["action_id"] = claim.action_id
                if model_messages.edit(requested, claim.params):
                    record["edited"] = values.round_trip(claim.params)
                ran = record.get("edited", requested)
                self.last_action = Performed(name, *values.round_trip([requested, ran]))
                with after_release():
                    result = claim.result
                    if claim.status == "go":
                        result = await self._perform(name, function, claim)
                    record["result"] = result
                    await self._remember("actions", slot, record, label, _tags_for(result, tags))
            except ActionFailed as failure:
                record["error"] = failure_text(failure)
                await self._remember("actions", slot, record, label, status="failed")
                raise
            except BaseException as error:
                # Cancelled, as by a timeout around this call: the claim may have been granted.
                if not isinstance(error, Exception | Unwind):
                    self._unwound = Waiting(f"The action {name} was cut short.", error=error)
                raise
            return values.round_trip(result)

    async def ask(self, question: str, *, summary: str | None = None) -> str | None:
        """Wait for an officer's answer. It is None if they approved without giving one."""
        with self._exclusive_call():
            question = question.strip()
            self._questions += 1
            slot = self._memory.visit("answers", question)
            if slot in self._memory.saved("answers"):
                self._passed.append((question, "done"))
            else:
                answer = await self._answer(question, summary or question[:LONGEST_LABEL])
                await self._remember("answers", slot, answer, question)
            saved: str | None = self._memory.saved("answers")[slot]
            return saved

    async def plan(self, steps: PlanSteps) -> None:
        """Set the plan. An item is marked done when a step with its text as label is saved."""
        with self._exclusive_call():
            items = plan_items(steps)
            plan = ticked_off(items, self._passed)
            if plan != self._saved_plan and not self._memory.replaying:
                with unwinding():
                    await self._routes.update_plan(self.info.run_id, plan, lease=self._lease)
                self._saved_plan = plan
            self._plan = items

    async def _take_step(self, label: str, call: Callable[[], Any]) -> Any:
        """This and `_look_up` are where the candidate of a replay is kept from the world."""
        return await self._runtime.resolve(call())

    async def _look_up(self, name: str, arguments: Any, call: Callable[[], Any]) -> Any:
        return await self._runtime.resolve(call())

    async def _keep_result(self, result: Any) -> None:
        """Save the function's result, so that `drive` can return it again for the finished run."""
        try:
            kept = values.round_trip(result, "result")
            if kept is not None or self._head_has_result:
                await self._save_for_driver(self._memory.state | {"result": kept}, "Result")
        except (NotJSON, errors.Invalid, errors.TooLarge) as fault:
            logger.warning("The result of %s is not saved: %s", self.info.url, fault)

    async def _prepare_retry(self) -> None:
        """Mark failed actions, so that a retry of the run tries them again."""
        if state := self._memory.state_for_retry():
            await self._save_for_driver(state, "Failed actions marked for a retry")

    async def _save_for_driver(self, state: Any, label: str) -> None:
        info = self.info
        await self._routes.save(info.user_id, state, label, run=info.name, lease=self._lease)

    @contextmanager
    def _exclusive_call(self) -> Iterator[None]:
        """Calls are matched to what was saved by their order, so they must not overlap."""
        if self._unwound:
            raise self._unwound
        if self._busy:
            raise RuntimeError(
                "A run takes one step, action or question at a time. Do not call one from "
                "inside another, and do parallel work inside a single step."
            )
        self._busy = True
        try:
            yield
        except Unwind as unwind:
            self._unwound = unwind
            raise
        finally:
            self._busy = False

    async def _replayed_action(
        self, key: str, slot: str, record: dict[str, Any]
    ) -> dict[str, Any] | None:
        """The action's result or error, if it is settled without a claim."""
        saved: dict[str, Any] = self._memory.saved("actions").get(slot, {})
        if values.dump({field: saved.get(field) for field in record}) != values.dump(record):
            saved = {}
        attempt = self._ledger.attempt_for(key, saved) if saved else None
        attempt = attempt and await self._whole(attempt)
        ran = attempt.params if attempt else record["requested"]
        failure = await self._ledger.pop_failure_to_replay(key, record["name"], ran, self._whole)
        if attempt and is_outdated(saved, attempt):
            return None
        if saved and not saved.get("try_again"):
            return saved | {"edited": ran} if attempt else saved
        if failure and failure.status == "denied":
            raise denial_of(failure)
        return {"error": failure.error or "", "edited": ran} if failure else None

    async def _whole(self, attempt: Action) -> Action:
        """Fetch what the brief ledger left out. It is not kept, since a ledger may be huge."""
        if not attempt.left_out:
            return attempt
        try:
            with unwinding():
                return await self._routes.action(attempt.action_id)
        except BaseException as error:
            # The call has used up its key, so the function must not try it again under the next.
            if not isinstance(error, Unwind):
                self._unwound = Waiting(f"Reading {attempt.name} was cut short.", error=error)
            raise

    async def _claim(self, name: str, params: Any, key: str, summary: str | None) -> Claim:
        with unwinding():
            claim = await self._routes.claim(
                self.info.run_id, name, params, key=key, lease=self._lease, summary=summary
            )
        if claim.status not in ("go", "done"):
            raise Waiting(f"The action {name} needs approval.", claim.review)
        return claim

    async def _perform(self, name: str, function: ActionFunction, claim: Claim) -> Any:
        try:
            returned = await self._runtime.resolve(
                function(claim.params, claim.idempotency_key or "")
            )
        except ActionFailed as failure:
            with unwinding():
                await self._routes.report(claim.action_id, error=failure_text(failure))
            raise
        except Exception as error:
            await self._leave_unknown(name, error)
        with unwinding():
            try:
                result = values.round_trip(returned, f"In action {name!r}, result")
                await self._routes.report(claim.action_id, result)
            except (NotJSON, errors.Invalid, errors.TooLarge):
                # The result cannot be kept, but that the action happened must be.
                await self._routes.report(claim.action_id)
                raise
        return result

    async def _leave_unknown(self, name: str, error: Exception) -> NoReturn:
        logger.error("The outcome of %s in %s is unknown.", name, self.info.url, exc_info=error)
        note = {"unknown_outcome": {"action": name, "error": describe(error)}}
        await self._save(self._memory.state | note, f"Outcome unknown: {name}")
        # Resuming ends the lease, which puts the action in the queue as unknown. The save above
        # proved that the lease is ours, so no other worker loses it.
        with unwinding():
            await self._routes.resume(self.info.user_id, self.info.name, brief_ledger=True)
        raise Waiting(f"A person must record whether {name} happened.", error=error)

    async def _answer(self, question: str, summary: str) -> str | None:
        key, wording = f"question:{self._questions}", 1
        while True:
            with unwinding():
                review = await self._routes.request_review(
                    self.info.run_id,
                    summary,
                    question=question,
                    key=f"{key}.{wording}",
                    lease=self._lease,
                )
            if review.status != "approved":
                raise Waiting("A question needs an answer.", review)
            if (review.question or "").split() == question.split():
                return review.answer
            wording += 1  # that answer was to another question, asked at the same point

    async def _remember(
        self,
        section: Section,
        slot: str,
        value: Any,
        label: str,
        tags: Tags | None = None,
        status: str = "done",
    ) -> None:
        state = self._memory.state_with(section, slot, value)
        passed = [*self._passed, (label, status)]
        plan = None if self._plan is None else ticked_off(self._plan, passed)
        prefix = "Failed: " if status == "failed" else "Answered: " if section == "answers" else ""
        await self._save(state, prefix + label, tags, plan)
        self._memory.state, self._passed = state, passed
        self._saved_plan = plan or self._saved_plan

    async def _save(
        self, state: Any, label: str, tags: Tags | None = None, plan: PlanSteps | None = None
    ) -> None:
        with unwinding():
            await self._routes.save(
                self.info.user_id,
                state,
                storable(" ".join(label.split()))[:LONGEST_LABEL],
                run=self.info.name,
                lease=self._lease,
                tags=tags,
                plan=plan,
            )


class Run:
    """A run under a lease. `input` is what it was started with, and `info` its record."""

    def __init__(self, core: AsyncRun) -> None:
        self._core = core
        self.info: RunInfo = core.info
        self.input: Any = core.input

    @property
    def last_action(self) -> Performed | None:
        return self._core.last_action

    step = blocking(AsyncRun.step)
    lookup = blocking(AsyncRun.lookup)
    act = blocking(AsyncRun.act)
    ask = blocking(AsyncRun.ask)
    plan = blocking(AsyncRun.plan)


def _tags_for(result: Any, tags: StepTags) -> Tags | None:
    return tags(values.round_trip(result)) if callable(tags) else tags
