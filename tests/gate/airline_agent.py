"""An agent process that replays recorded airline runs, and is killed at a given moment.

    python airline_agent.py RUNS_FILE WORLD_FILE FIRST_RUN MOMENT COUNT

It prints how each drive ended, and reads a line before it goes on. Every tool call that takes
effect adds a line to the world's file. The COUNTth time that MOMENT comes, it gets SIGKILL.
"""

import json
import os
import signal
import sys
from functools import partial
from pathlib import Path

import httpx

from waypost_client import Waypost

CHANGE_THE_WORLD = (
    "book_reservation",
    "cancel_reservation",
    "send_certificate",
    "update_reservation_baggages",
    "update_reservation_flights",
    "update_reservation_passengers",
)
MOMENTS = ("before a request", "after an answer", "before a change", "after a change")


def tool_calls(recording):
    """(key, name, parameters, result) of each. Recorded call ids repeat, so the key is a place."""
    messages = recording["traj"]
    for place, message in enumerate(messages):
        for call in message.get("tool_calls") or ():
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            yield f"call-{place}", name, json.loads(arguments), messages[place + 1]["content"]


def take_effect(world, run, key, params):
    with world.open("a") as file:
        print(json.dumps([run, key, params]), file=file)


class Fate(httpx.HTTPTransport):
    def __init__(self, moment, count):
        super().__init__(verify=False)
        self.moment, self.count = moment, count

    def meet(self, moment):
        self.count -= moment == self.moment
        if not self.count:
            os.kill(os.getpid(), signal.SIGKILL)

    def handle_request(self, request):
        self.meet("before a request")
        answer = super().handle_request(request)
        self.meet("after an answer")
        return answer


def replay(recording, world, fate, run):
    def perform(key, name, result, params, idempotency_key):
        kind = "change" if name in CHANGE_THE_WORLD else "look-up"
        fate.meet(f"before a {kind}")
        take_effect(world, run.info.name, key, params)
        fate.meet(f"after a {kind}")
        return result

    for key, name, params, result in tool_calls(recording):
        run.act(name, partial(perform, key, name, result), params, key=key)


def main(runs_file, world_file, first, moment, count):
    fate = Fate(moment, int(count))
    waypost = Waypost(transport=fate)
    for number, recording in list(enumerate(json.loads(Path(runs_file).read_bytes())))[
        int(first) :
    ]:
        agent, status = partial(replay, recording, Path(world_file), fate), None
        while status != "finished":
            user_id = recording["info"]["task"]["user_id"]
            outcome = waypost.drive(agent, user_id=user_id, run=f"airline-{number}")
            status = outcome.status
            review_id = outcome.review and outcome.review.review_id
            print(json.dumps([status, outcome.run.run_id, review_id]), flush=True)
            input()


if __name__ == "__main__":
    main(*sys.argv[1:])
