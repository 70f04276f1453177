"""People who export evidence and have customers erased. One turn sees one job to its end."""

import io
import random
from contextlib import suppress

from audit.seals.signed_notes import VerifierKey
from benchmarks.cluster import TENANT
from benchmarks.faults.agents import INSTRUCTIONS
from benchmarks.faults.history import Row
from benchmarks.faults.people import Person
from benchmarks.nodes import wait_until
from records.reading.pack_checking import check_pack
from records.reading.pack_format import BadPack
from waypost_client import Unavailable, Waypost

SAVES_OF_A_LEAVER = 6


class Exporter:
    def __init__(self, person: Person, key: str, seed: int) -> None:
        self._person, self._told, self._key = person, person.told, VerifierKey.parse(key)
        self._chance = random.Random(f"{seed} exports")

    def turn(self) -> None:
        """A run that has acted lately, and may still be at work."""
        if lately := self._told.gos[-10:]:
            self.export(f"runs/{self._chance.choice(lately)['run_id']}/exports", runs=1)

    def export(self, path: str, runs: int, **which: str) -> str:
        """Download the pack and check it as an auditor would. Returns the job's id."""
        asked = self._person.call("POST", path, reason="Audit", **which).raise_for_status()
        job = self._person.await_job(job_id := str(asked.json()["job_id"]))
        pack: Row = {"job_id": job_id, "runs": runs, "proved": 0, "problem": job["error"]}
        if job["status"] == "done":
            content = self._person.call("GET", f"jobs/{job_id}/pack").content
            try:
                pack["proved"] = check_pack(io.BytesIO(content), self._key).runs
            except BadPack as problem:
                pack["problem"] = str(problem)
        self._told.packs.append(pack)
        return job_id


class Eraser:
    """Each user gets two runs, whose rows lie among those of all the others, and then leaves."""

    def __init__(self, asker: Person, approver: Person, exporter: Exporter, agent: Waypost) -> None:
        self._asker, self._approver, self._exporter, self._agent = asker, approver, exporter, agent
        self._told, self._leavers = asker.told, 0

    def turn(self) -> None:
        self._leavers += 1
        user = f"leaver-{self._leavers}"
        runs = [f"{user}-{side}" for side in "ab"]
        run_ids = {self._save(user, runs[step % 2], step) for step in range(SAVES_OF_A_LEAVER)}
        pack = self._exporter.export(f"tenants/{TENANT}/exports", runs=2, user_id=user)
        body = {"scope": "user_id", "reference": user, "reason": "Asked for"}
        asked = self._asker.call("POST", f"tenants/{TENANT}/erasures", **body).raise_for_status()
        job_id = asked.json()["job_id"]
        # An approval whose answer was lost is refused when it comes again.
        self._approver.call("POST", f"jobs/{job_id}/approval")
        erasure: Row = {"job_id": job_id, "user_id": user, "runs": runs, "run_ids": sorted(run_ids)}
        self._told.erasures.append(erasure)
        self._asker.await_job(job_id)
        paths = [f"jobs/{pack}/pack", *(f"runs/{run_id}" for run_id in run_ids)]
        erasure["answers"] = [self._asker.call("GET", path).status_code for path in paths]

    def _save(self, user: str, run: str, step: int) -> str:
        saved = []

        def is_saved() -> bool:
            with suppress(Unavailable):
                state, tags = [INSTRUCTIONS, step], {"customer": user}
                saved.append(self._agent.save(user, state, user, run=run, tags=tags))
            return bool(saved)

        wait_until(is_saved, "a save")
        return saved[0].run_id
