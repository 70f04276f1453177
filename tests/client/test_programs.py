"""One key, several functions: a worker takes only the runs of its own."""

import functools
import os
import subprocess
import sys

import pytest

SCRIPT = """
import sys
from waypost_client import Waypost

def handle(run):
    return 1 / (__name__ != "__main__")

if __name__ == "__main__":
    waypost = Waypost()
    waypost.retry(waypost.drive(handle, user_id=sys.argv[1], run="case").run.run_id)
"""
WORKER = """
import sys
from desk.{} import handle
from waypost_client import Waypost

print([each.status for each in Waypost().work(handle, once=True, user_id=sys.argv[1])])
"""


def refund(run, rate=1):
    run.ask("Refund?")
    return "refund"


def loan(run, rate=1):
    run.ask("Lend?")
    return "loan"


def logged(function):
    def wrapper(run):
        return function(run)

    return wrapper


def call_with(function, run):
    return function(run)


class Desk:
    def handle(self, run):
        return refund(run) if isinstance(self, Refunds) else loan(run)

    __call__ = handle


class Refunds(Desk): ...


class Loans(Desk): ...


@pytest.fixture
def start(waypost, officers, user):
    def start(function, name, **options):
        waiting = waypost.drive(function, user_id=user, run=name, **options)
        officers.decide(waiting.review, "approve")

    return start


@pytest.mark.parametrize(
    "shape",
    [
        lambda function, desk: function,
        lambda function, desk: functools.partial(function, rate=2),
        lambda function, desk: functools.partial(call_with, function),
        lambda function, desk: lambda run: function(run, 2),
        lambda function, desk: logged(function),
        lambda function, desk: desk().handle,
        lambda function, desk: desk(),
    ],
    ids=["plain", "partial", "runner", "lambda", "decorated", "method", "object"],
)
def test_each_worker_takes_only_its_own_runs(start, work, shape):
    start(shape(refund, Refunds), "refund")
    start(shape(loan, Loans), "loan")

    for function, desk in ((refund, Refunds), (loan, Loans)):
        [outcome] = work(shape(function, desk))
        assert outcome.run.name == outcome.result == function.__name__


def test_a_partial_or_a_lambda_is_the_function_that_it_calls(start, work):
    start(refund, "one")
    start(functools.partial(refund, rate=2), "two")

    assert len(work(lambda run: refund(run, rate=3))) == 2


def test_a_function_may_name_a_variable_that_is_not_set_yet(drive):
    def agent(run):
        return outcome if run.input else "first"

    outcome = drive(agent)

    assert outcome.result == "first"


def test_a_renamed_functions_runs_are_named_in_a_warning_and_can_be_taken(start, work, caplog):
    start(refund, "case", program="billing.pay_back")

    assert work(refund) == []

    assert "'billing.pay_back'" in caplog.text
    assert "'tests.client.test_programs.refund'" in caplog.text
    assert [each.result for each in work(refund, program=["refund", "pay_back"])] == ["refund"]


def test_a_run_that_names_no_program_is_any_workers(waypost, work, user):
    run = waypost.resume(user, "case", input={"input": 7, "steps": {}, "format": 1}).run
    waypost.retry(waypost.finish(run.run_id, "failed").run_id)

    assert [each.result for each in work(lambda run: run.input)] == [7]


@pytest.mark.parametrize("command", [["desk/refunds.py"], ["-m", "desk.refunds"]])
def test_a_script_and_its_imported_module_are_one_program(tmp_path, url, key, user, command):
    (tmp_path / "desk").mkdir()
    for name in ("refunds", "loans"):
        (tmp_path / f"desk/{name}.py").write_text(SCRIPT)

    def python(*arguments):
        environment = os.environ | {"WAYPOST_URL": url, "WAYPOST_KEY": key}
        arguments = [sys.executable, *arguments, user]
        return subprocess.check_output(arguments, cwd=tmp_path, env=environment, text=True).strip()

    python(*command)

    assert python("-c", WORKER.format("loans")) == "[]"
    assert python("-c", WORKER.format("refunds")) == "['finished']"
