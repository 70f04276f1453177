"""A replay of the fraud agent's recent decisions, against a rule set that is not live yet."""

from datetime import timedelta

from django.utils import timezone

from checkpoints.jobs.services.jobs import run_job
from checkpoints.models import Action, Job
from checkpoints.replays.services.candidates import name_version
from checkpoints.replays.services.starting import request_replay, select_actions
from checkpoints.visibility.replay_keys import authenticate
from waypost.demo.bank import Bank
from waypost.demo.cases import card_fraud
from waypost.demo.clock import Story, minutes
from waypost.demo.worker import Worker


def story(bank: Bank) -> Story:
    script = card_fraud.NEXT_SCRIPT
    reviewed = Action.objects.filter(
        agent__name=script.agent,
        claimed_at__gte=timezone.now() - timedelta(days=14),
        review__closed_at__isnull=False,
    )
    started = request_replay(
        select_actions(bank.retail, bank.first, list(reviewed.values_list("id", flat=True))),
        actor=bank.first,
        reason=f"Rule set {script.version} is to go live next week.",
        step="Fraud rules applied",
    )
    replay = started.replay
    while Job.objects.get(id=replay.id).is_active:
        run_job(str(replay.id))
    yield minutes(25)
    assert started.key is not None
    key = authenticate(started.key)
    name_version(replay, actor=key, version=f"rule set {script.version}")
    for fork in replay.forks.order_by("created_at"):
        Worker(script, key, bank.clock.pause).carry_on(fork)
