"""Two candidates, and two workers, at the same moment."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connection

from checkpoints.jobs.services.jobs import run_job
from tests.records.story import damage
from tests.replays.steps import Candidate, refunded, start_replay


def together(*works):
    barrier = Barrier(len(works))

    def do(work):
        barrier.wait()
        try:
            return work()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(works)) as pool:
        return list(pool.map(do, works))


def test_each_case_is_made_once_and_judged_by_one_candidates_claims(
    transactional_db, agent, revealer, refunds
):
    claims = [refunded(agent, name) for name in "abcd"]
    replay = start_replay(revealer, *claims, prepare=False)
    together(*[lambda: run_job(replay.replay_id)] * 2)
    cases = replay.cases()

    def candidate(amount):
        caller, won = Candidate(replay.replay_id, replay.key), []
        for case in cases:
            lease = getattr(caller.post("runs/resume", user_id="u-17", run=case.run), "lease", None)
            if lease:
                claim = {"key": "refund", "name": "refund", "params": {"amount": amount}}
                caller.post(f"runs/{case.fork_run_id}/actions", **claim, lease=lease)
                path = f"runs/{case.fork_run_id}/finish"
                if caller.post(path, outcome="finished", lease=lease).http == 200:
                    won.append(case.case_id)
        return won

    repeating, differing = together(lambda: candidate(100), lambda: candidate(90))

    assert len(cases) == len(repeating) + len(differing) == 4
    verdicts = dict.fromkeys(repeating, "same") | dict.fromkeys(differing, "changed")
    assert {case.case_id: case.verdict for case in replay.cases()} == verdicts
    assert damage() == ""
