"""Seals, proofs, the feed and verification."""

from datetime import datetime
from typing import Annotated, Any, TypedDict, Unpack
from uuid import UUID

from audit.models import Seal
from audit.seals import signed_notes
from checkpoints.content.parsing.values import Raw
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.parameters import Limits
from checkpoints.web.api.presenters import present
from records.queries.integrity import IntegrityStatus
from records.services import feed, proofs, verification
from tenants.access import Caller, find_tenant

JSON_LINES = "application/jsonl"


class SealData(TypedDict):
    origin: str
    origin_number: int
    number: int
    size: int
    sealed_at: datetime
    note: str


class ConsistencyProofData(TypedDict):
    hashes: list[str]
    seal: SealData


class InclusionProofData(ConsistencyProofData):
    tlog_proof: str


class DamageData(TypedDict):
    text: str
    run_id: UUID | None


class VerificationData(TypedDict):
    verified_at: datetime | None
    whole: bool | None
    full: bool | None
    all_checked_since: datetime | None
    damage: list[DamageData]
    under_way: bool
    sealed_at: datetime | None
    sealing_trouble: str | None


@present.register
def _seal(seal: Seal, actor: Caller) -> SealData:
    return {
        "origin": seal.origin.name,
        "origin_number": seal.origin.number,
        "number": seal.number,
        "size": seal.size,
        "sealed_at": seal.at,
        "note": seal.note,
    }


@present.register
def _status(status: IntegrityStatus, actor: Caller) -> VerificationData:
    last = status.last
    return {
        "verified_at": last.ended_at if last else None,
        "whole": not last.damage_count if last else None,
        "full": last.is_full if last else None,
        "all_checked_since": (last.all_checked_since or last.asked_at) if last else None,
        "damage": [
            {"text": each.text, "run_id": each.run.id if each.run else None}
            for each in status.damage
        ],
        "under_way": status.under_way is not None,
        "sealed_at": status.seal.at if status.seal else None,
        "sealing_trouble": status.sealing_trouble or None,
    }


Size = Annotated[int, Limits(1, 2**62)]


class WhichSeal(TypedDict, total=False):
    size: Annotated[Size, "The size of a seal. By default, the newest seal's"]
    origin: Annotated[int, Limits(1, 2**30), "An `origin_number`. By default, the newest"]


class Seals(Endpoint):
    @route(answers={200: list[SealData]})
    def get(self, slug: str) -> Answer:
        """List the log's seals, newest first"""
        seals = proofs.view_seals(find_tenant(self.actor, slug), actor=self.actor)
        return Answer(self.paged(seals, "-id"))


class InclusionProof(Endpoint):
    @route(answers={200: InclusionProofData})
    def get(
        self,
        slug: str,
        *,
        index: Annotated[int, Limits(0, 2**62), "From the feed"],
        **which: Unpack[WhichSeal],
    ) -> Answer:
        """Prove that a seal covers an entry"""
        tenant = find_tenant(self.actor, slug)
        seal, proof = proofs.prove_inclusion(tenant, actor=self.actor, index=index, **which)
        text = signed_notes.proof_text(index, proof, seal.note)
        return Answer(InclusionProofData(**_proof(seal, proof, self.actor), tlog_proof=text))


class ConsistencyProof(Endpoint):
    @route(answers={200: ConsistencyProofData})
    def get(
        self,
        slug: str,
        *,
        old_size: Annotated[Size, "The older seal's"],
        **which: Unpack[WhichSeal],
    ) -> Answer:
        """Prove that the log has only grown since an older seal"""
        tenant = find_tenant(self.actor, slug)
        seal, proof = proofs.prove_consistency(tenant, actor=self.actor, old_size=old_size, **which)
        return Answer(_proof(seal, proof, self.actor))


def _proof(seal: Seal, proof: list[bytes], actor: Caller) -> ConsistencyProofData:
    return {"hashes": [signed_notes.base64(each) for each in proof], "seal": _seal(seal, actor)}


class Feed(Endpoint):
    @route(answers={(200, JSON_LINES): Any})
    def get(
        self,
        slug: str,
        *,
        cursor: Annotated[str, "That of the last line read"] = "",
        limit: Annotated[int, Limits(1, feed.MOST_LINES), "Lines at most"] = feed.MOST_LINES,
    ) -> Answer:
        """Read sealed entries as JSON Lines, without their content

        The answer is empty when there is nothing new.
        """
        tenant = find_tenant(self.actor, slug)
        batch = feed.read_feed(tenant, actor=self.actor, cursor=cursor, limit=limit)
        return Answer(Raw("".join(batch.lines).encode()), headers={"Content-Type": JSON_LINES})


class Verification(Endpoint):
    @route(answers={200: VerificationData})
    def get(self, slug: str) -> Answer:
        """Read the result of the last verification"""
        return Answer(
            verification.view_integrity_status(find_tenant(self.actor, slug), actor=self.actor)
        )

    @route(answers={202: VerificationData})
    def post(self, slug: str) -> Answer:
        """Have the record verified now"""
        tenant = find_tenant(self.actor, slug)
        verification.ask_to_verify(tenant, actor=self.actor)
        return Answer(verification.view_integrity_status(tenant, actor=self.actor), 202)
