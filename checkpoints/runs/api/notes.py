from typing import Annotated
from uuid import UUID

from checkpoints.runs.api.presenters import NoteData, RunData
from checkpoints.runs.services.notes import add_note, add_references
from checkpoints.runs.services.viewing import view_run
from checkpoints.visibility.lookups import find_run
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from tenants.access import Right


class Notes(Endpoint):
    @route(answers={200: list[NoteData]})
    def get(self, run_id: UUID) -> Answer:
        """List people's notes on a run, oldest first"""
        run = find_run(self.actor, run_id)
        view_run(run, actor=self.actor, right=Right.READ_LOG, did="read the notes on the run")
        return Answer(self.paged(run.notes.select_related("person"), "position"))

    @route(body="NewNote", answers={201: NoteData})
    def post(
        self,
        run_id: UUID,
        *,
        text: str,
        checkpoint_id: Annotated[UUID | None, "The step meant"] = None,
    ) -> Answer:
        """Add a note to a run or to one of its steps"""
        run = find_run(self.actor, run_id)
        return Answer(add_note(run, actor=self.actor, text=text, checkpoint_id=checkpoint_id), 201)


class References(Endpoint):
    @route(body="References", answers={200: RunData})
    def post(self, run_id: UUID, *, customer: str = "", case: str = "") -> Answer:
        """Add a customer or a case to a run"""
        run = find_run(self.actor, run_id)
        return Answer(add_references(run, actor=self.actor, customer=customer, case=case))
