from typing import Any
from uuid import UUID

from checkpoints.runs.api.presenters import NoteData, RunData
from checkpoints.runs.services.notes import add_note, add_references
from checkpoints.runs.services.viewing import view_run
from checkpoints.visibility.lookups import find_run
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.fields import Id, Text, shape
from checkpoints.web.api.paging import list_filters, paged
from tenants.access import Right


class Notes(Endpoint):
    @route(filters=list_filters("NoteFilters"), answers={200: list[NoteData]})
    def get(self, run_id: UUID, **paging: Any) -> Answer:
        """List people's notes on a run, oldest first"""
        run = find_run(self.actor, run_id)
        view_run(run, actor=self.actor, right=Right.READ_LOG)
        return Answer(paged(self.request, run.notes.select_related("person"), "position", **paging))

    @route(
        body=shape("NewNote", "text", text=Text(), checkpoint_id=Id(help_text="The step meant")),
        answers={201: NoteData},
    )
    def post(self, run_id: UUID, **body: Any) -> Answer:
        """Add a note to a run or to one of its steps"""
        return Answer(add_note(find_run(self.actor, run_id), actor=self.actor, **body), 201)


class References(Endpoint):
    @route(body=shape("References", customer=Text(), case=Text()), answers={200: RunData})
    def post(self, run_id: UUID, **body: Any) -> Answer:
        """Add a customer or a case to a run"""
        return Answer(add_references(find_run(self.actor, run_id), actor=self.actor, **body))
