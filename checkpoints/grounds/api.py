from typing import Any, Literal, TypedDict
from uuid import UUID

from checkpoints.content.grounds.shown import Place, Record, SourcedValue
from checkpoints.content.parsing import pointers
from checkpoints.conversations.presenters import TurnData, turns_data
from checkpoints.grounds.services import grounds_of
from checkpoints.grounds.services.viewing import view_grounds
from checkpoints.grounds.titles import title_of
from checkpoints.visibility.lookups import find_action
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route


class PlaceData(TypedDict):
    turn: int | None
    span: list[int] | None
    call: int | None
    name: str | None
    action_id: str | None
    checkpoint_id: UUID | None
    path: str | None


class SourcedValueData(TypedDict):
    path: str
    value: Any
    kind: str
    source: Literal["user", "tool", "input", "step", "agent", "none"]
    place: PlaceData | None
    in_record: bool
    arithmetic: str | None
    edited: bool
    checked: bool


class RecordChangeData(TypedDict):
    path: str
    field: str
    before: Any
    after: Any


class RecordData(TypedDict):
    tool: str
    value: Any
    relation: Literal["subject", "named", "linked"]
    place: PlaceData
    changes: list[RecordChangeData]
    acted_on_since: str | None
    shortened: bool


class SaidData(TurnData):
    since_claim: bool


class WarningData(TypedDict):
    code: str
    detail: str
    path: str | None
    action_id: str | None


class OtherActionData(TypedDict):
    action_id: UUID
    run_id: UUID
    title: str
    status: str


class GroundsData(TypedDict):
    title: str
    values: list[SourcedValueData]
    unlisted_values: int
    records: list[RecordData]
    exchange: list[SaidData]
    warnings: list[WarningData]
    other_actions: list[OtherActionData]


class Grounds(Endpoint):
    @route(answers={200: GroundsData})
    def get(self, action_id: UUID) -> Answer:
        """Read the grounds for deciding on an action

        They are as of its claim. Having no warnings does not mean that the action is safe.
        """
        action = find_action(self.actor, action_id)
        view_grounds(action, actor=self.actor)
        grounds = grounds_of(action, self.actor)
        if grounds.other_actions:
            log_listing(grounds.other_actions, "the user’s other actions", actor=self.actor)
        places = [each.place for each in grounds.values if each.place]
        places += [each.place for each in grounds.records]
        saved = action.run.checkpoints.filter(seq__in={each.seq for each in places})
        ids = dict(saved.values_list("seq", "id"))
        turns = turns_data(action.run, [each.turn for each in grounds.exchange])
        return Answer(
            GroundsData(
                title=title_of(action),
                values=[_value(each, ids) for each in grounds.values],
                unlisted_values=grounds.unlisted,
                records=[_record(each, ids) for each in grounds.records],
                exchange=[
                    SaidData(**turn, since_claim=said.since_claim)
                    for turn, said in zip(turns, grounds.exchange, strict=True)
                ],
                warnings=[
                    WarningData(
                        code=each.code,
                        detail=each.detail,
                        path=each.path,
                        action_id=each.action_id or None,
                    )
                    for each in grounds.warnings
                ],
                other_actions=[
                    OtherActionData(
                        action_id=each.id,
                        run_id=each.run_id,
                        title=title_of(each),
                        status=each.shown_status,
                    )
                    for each in grounds.other_actions
                ],
            )
        )


def _place(place: Place, checkpoint_ids: dict[int, UUID]) -> PlaceData:
    return PlaceData(
        turn=place.turn or None,
        span=list(place.span) if place.span else None,
        call=place.call,
        name=place.name or None,
        action_id=place.action_id or None,
        checkpoint_id=checkpoint_ids.get(place.seq),
        path=pointers.join(place.path) or None,
    )


def _value(value: SourcedValue, checkpoint_ids: dict[int, UUID]) -> SourcedValueData:
    return SourcedValueData(
        path=pointers.join(value.path),
        value=value.value,
        kind=value.kind.value,
        source=value.source,
        place=_place(value.place, checkpoint_ids) if value.place else None,
        in_record=value.in_record,
        arithmetic=value.arithmetic or None,
        edited=value.edited,
        checked=value.checked,
    )


def _record(record: Record, checkpoint_ids: dict[int, UUID]) -> RecordData:
    return RecordData(
        tool=record.tool,
        value=record.value,
        relation=record.relation,
        place=_place(record.place, checkpoint_ids),
        changes=[
            RecordChangeData(
                path=pointers.join(each.path),
                field=pointers.join(each.field),
                before=each.before,
                after=each.after,
            )
            for each in record.changes
        ],
        acted_on_since=record.acted_on_since or None,
        shortened=record.is_shortened,
    )
