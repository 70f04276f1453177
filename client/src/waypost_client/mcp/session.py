"""The leases that one MCP session has on the runs that it works on.

A session gets a lease only together with the run's state: by restoring, or by starting the run. It
keeps a lease that has ended, so that Waypost goes on refusing it until it restores again.

Some clients open a new session for each call. Each answer therefore gives the lease to the model,
and a call that sends a lease back is checked against that lease alone.
"""

import asyncio
from dataclasses import dataclass, field, replace
from uuid import UUID

from waypost_client import errors
from waypost_client.results import CheckpointInfo, Identity, Resumed
from waypost_client.routes import Routes

DEFAULT_RUN = "default"
# No run has this lease. Sending none at all would let a save through.
NO_LEASE = str(UUID(int=0))
# More than any model's context holds.
_MOST_FETCHED_BYTES = 8 * 1024 * 1024


@dataclass(frozen=True)
class RunLease:
    """`lease` is None for an agent that cannot resume, since no other session can take over."""

    run_id: str
    lease: str | None = field(repr=False)


class Session:
    def __init__(self, waypost: Routes) -> None:
        self.waypost = waypost
        # A model's parallel calls would otherwise take each other's leases.
        self.turn = asyncio.Lock()
        self.released: set[str] = set()
        self._leases: dict[tuple[str, str], RunLease] = {}

    def with_lease(self, user_id: str, run: str, hold: RunLease) -> "Session":
        """A session for one call. Its lease may be stale, so it must not replace this one's."""
        session = Session(self.waypost)
        session.released, session._leases = self.released, {(user_id, run): hold}
        return session

    def live_lease(self, user_id: str, run: str) -> str | None:
        hold = self.held(user_id, run)
        return hold.lease if hold and hold.lease != NO_LEASE else None

    def held(self, user_id: str, run: str) -> RunLease | None:
        return self._leases.get((user_id, run))

    def keep(self, resumed: Resumed) -> None:
        """Store the lease of a resume. The caller must show the model the resumed state."""
        run = resumed.run
        self._leases[run.user_id, run.name] = RunLease(run.run_id, resumed.lease or NO_LEASE)

    async def with_newest_results(self, resumed: Resumed) -> Resumed:
        """Fetch what a brief ledger left out, the newest first, for as long as there is room."""
        actions, room = [], _MOST_FETCHED_BYTES
        for action in reversed(resumed.actions):
            size = sum(each["size"] for each in (action.left_out or {}).values())
            room -= size
            is_wanted = size and room >= 0
            actions.append(await self.waypost.action(action.action_id) if is_wanted else action)
        return replace(resumed, actions=actions[::-1])

    def end_lease(self, user_id: str, run: str) -> None:
        """Mark the lease as ended, after this session itself has ended it."""
        if (hold := self.held(user_id, run)) and hold.lease is not None:
            self._leases[user_id, run] = RunLease(hold.run_id, NO_LEASE)

    async def find(self, user_id: str, run: str) -> RunLease:
        """Look up a run without taking its lease. Raises `NotFound` if there is no such run."""
        if hold := await self._look_up(user_id, run):
            return hold
        raise errors.NotFound(f"This user has no run named {run!r}.")

    async def find_or_start(self, user_id: str, run: str) -> RunLease:
        return await self._look_up(user_id, run) or await self._take(user_id, run, None)

    async def lease_to_save(self, user_id: str, run: str) -> str | None:
        """The lease to save with. If it is None, the caller must call `saved` after saving."""
        if hold := self.held(user_id, run):
            return hold.lease
        if run == DEFAULT_RUN or not _can_resume(await self.waypost.identity()):
            return None
        return (await self.find_or_start(user_id, run)).lease

    async def saved(self, checkpoint: CheckpointInfo) -> None:
        """Take the lease after a plain save, so that the next one can be told from a stale one."""
        run_key = checkpoint.user_id, checkpoint.run
        if self.held(*run_key):
            return
        self._leases[run_key] = RunLease(checkpoint.run_id, NO_LEASE)
        try:
            if _can_resume(await self.waypost.identity()):
                await self._take(*run_key, checkpoint.checkpoint_id)
            else:
                self._leases[run_key] = RunLease(checkpoint.run_id, None)
        except errors.WaypostError:
            return  # the save stands, and the next one is told to restore first

    async def _look_up(self, user_id: str, run: str) -> RunLease | None:
        if hold := self.held(user_id, run):
            return hold
        async for info in self.waypost.runs(user_id, run=run):
            hold = RunLease(info.run_id, NO_LEASE)
        return hold

    async def _take(self, user_id: str, run: str, known_head: str | None) -> RunLease:
        """Resume the run. Keep the lease only if the run has no changes unknown to this session."""
        resumed = await self.waypost.resume(user_id, run, brief_ledger=True)
        is_as_known = resumed.run.head_id == known_head and not resumed.actions
        lease = resumed.lease if is_as_known and resumed.lease else NO_LEASE
        hold = self._leases[user_id, run] = RunLease(resumed.run.run_id, lease)
        return hold


def _can_resume(identity: Identity) -> bool:
    return "checkpoint_restore" in identity.tools
