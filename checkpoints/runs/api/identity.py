from typing import TypedDict
from uuid import UUID

from checkpoints.runs.services.viewing import view_own_key
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route


class IdentityData(TypedDict):
    agent: str
    tenant: str
    tools: list[str]
    user_id: str | None
    suspended: bool
    replay_id: UUID | None


class Identity(Endpoint):
    @route(answers={200: IdentityData})
    def get(self) -> Answer:
        """Read the key's agent, its tools, and the user_id that the key is pinned to"""
        key = view_own_key(actor=self.actor)
        identity = IdentityData(
            agent=key.agent.name,
            tenant=key.agent.tenant.slug,
            tools=key.tools,
            user_id=key.user_id or None,
            suspended=key.is_suspended,
            replay_id=key.replay_id,
        )
        return Answer(identity)
