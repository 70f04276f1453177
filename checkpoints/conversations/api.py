from uuid import UUID

from checkpoints.conversations.presenters import TurnData, turns_data
from checkpoints.conversations.services.transcripts import transcript_of
from checkpoints.runs.services.viewing import view_content
from checkpoints.visibility.lookups import find_run
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.paging import DEFAULT_LIMIT, numbered_page
from tenants.access import Right


class Conversation(Endpoint):
    @route(answers={200: list[TurnData]})
    def get(self, run_id: UUID) -> Answer:
        """Read a run's conversation, oldest turn first

        It spans the run's checkpoints, so it holds what the agent has since trimmed or rewritten.
        """
        run = find_run(self.actor, run_id)
        view_content(run, actor=self.actor, right=Right.READ_LOG, did="read the run’s conversation")
        transcript = transcript_of(run)
        page = numbered_page(
            self.request,
            transcript.count,
            lambda first, last: turns_data(run, transcript.turns(first, last)),
            self.limit or DEFAULT_LIMIT,
            self.cursor,
        )
        return Answer(page)
