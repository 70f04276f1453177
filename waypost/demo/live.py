"""The demo's live agents: they carry ready runs on, and bring new alerts when work runs low."""

import logging
import time
from collections.abc import Callable
from random import Random

from django.db import OperationalError
from django.db.models import QuerySet
from django.utils import timezone

from audit.refusals import Refusal
from checkpoints.models import Review, Run
from checkpoints.models.run import is_ready
from tenants.access import Right, may
from tenants.models import AgentKey
from waypost.demo import chats, made_up
from waypost.demo.cases import SCRIPTS, card_fraud
from waypost.demo.chat_worker import ChatWorker
from waypost.demo.worker import Worker

logger = logging.getLogger(__name__)

FEW_REVIEWS = 4
SECONDS_BETWEEN_ALERTS = 60
_FIRST_LIVE_ALERT = 90000


def work_forever() -> None:
    while True:
        try:
            take_a_turn(pause=lambda: time.sleep(0.1))
        except OperationalError as error:
            logger.warning("The demo agent will try the database again: %s", error)
        time.sleep(0.5)


def take_a_turn(pause: Callable[[], None] = lambda: None) -> None:
    for key in _keys():
        script = SCRIPTS.get(key.agent.name)
        worker = Worker(script, key, pause) if script else ChatWorker(key, pause)
        users = key.agent.runs.values_list("user_id", flat=True).distinct()
        made_up_users = [each for each in users if each.startswith(made_up.USER_PREFIX)]
        runs = key.agent.runs.filter(user_id__in=made_up_users, replay=None)
        try:
            for run in runs.filter(is_ready()):
                worker.carry_on(run, if_ready=True)
            if isinstance(worker, Worker) and script is card_fraud.SCRIPT:
                _bring_an_alert_if_due(worker, runs)
        except Refusal as refusal:
            # A person stepped in, and the refusal is in the log, as for any agent.
            logger.info("%s was refused: %s", key.agent.name, refusal.code)


def _keys() -> list[AgentKey]:
    """One for each demo agent that may work. They are read afresh, as for a request."""
    keys = AgentKey.objects.working().filter(
        agent__name__in=[*SCRIPTS, chats.AGENT],
        agent__suspended_at=None,
        agent__tenant__suspended_at=None,
        user_id="",
        for_replay=False,
    )
    newest_first = keys.select_related("agent__role", "agent__tenant").order_by("-created_at")
    able = [key for key in newest_first if may(key, Right.RESUME, key.agent.tenant_id)]
    return list({key.agent_id: key for key in able}.values())


def _bring_an_alert_if_due(worker: Worker, runs: QuerySet[Run]) -> None:
    pending = Review.objects.pending().filter(run__tenant=worker.key.agent.tenant_id)
    newest = runs.order_by("created_at").last()
    if pending.count() >= FEW_REVIEWS or newest is None:
        return
    if (timezone.now() - newest.created_at).total_seconds() >= SECONDS_BETWEEN_ALERTS:
        number = _FIRST_LIVE_ALERT + runs.count()
        chance = Random(number)  # noqa: S311
        spend, ending = f"{chance.uniform(1050, 4000):.2f}", str(chance.randint(1000, 9999))
        worker.start(card_fraud.alert(number, chance.randint(70000, 99999), spend, ending))
