from concurrent.futures import ThreadPoolExecutor
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from django.db import connection

from audit.actors import COMMAND_LINE
from audit.database import process_lock
from checkpoints.desk.queries import Queue
from checkpoints.tasks import watch_deadlines
from tenants.models import MailDue
from tenants.services.people import make_operator
from tests.cast import Person
from tests.processes import free_port

pytestmark = pytest.mark.usefixtures("later", "refunds")


class Mailroom:
    """An SMTP server's handler. It answers mail to an address in `refusals` as given there."""

    def __init__(self):
        self.mails, self.refusals, self.refused_recipients = [], {}, {}
        # How many mails it takes before it hangs up: on one connection, and in one round.
        self.per_connection = self.per_round = 1000

    async def handle_MAIL(self, server, session, envelope, address, options):
        session.mails = getattr(session, "mails", 0) + 1
        if session.mails > self.per_connection or len(self.mails) >= self.per_round:
            return "421 Too many messages"
        envelope.mail_from = address
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refused_recipients:
            envelope.rcpt_tos.append(address)
        return self.refused_recipients.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        (address,) = envelope.rcpt_tos
        if address in self.refusals:
            return self.refusals[address]
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def collect(self):
        """What one round of the scheduler sends, by username."""
        self.mails.clear()
        watch_deadlines()
        by_name = {mail["To"].removesuffix("@bank.example"): mail for mail in self.mails}
        assert len(by_name) == len(self.mails)
        return by_name


@pytest.fixture
def mailroom(settings, reviewer, colleague, auditor, admin, outsider):
    for person in (reviewer, colleague, auditor, admin, outsider):
        person.row.email = f"{person.row.username}@bank.example"
        person.row.save(update_fields=["email"])
    settings.SENDS_MAIL = True
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()
    server = Controller(Mailroom(), "127.0.0.1", settings.EMAIL_PORT, ready_timeout=60)
    server.start()
    yield server.handler
    server.stop()


def test_a_missed_deadline_escalates_once_and_never_approves(agent, reviewer, run, later):
    review = agent.claim(run, "refund", amount=9000).review
    reviewer.post(f"reviews/{review.review_id}/assignment").expect(200)
    later(minutes=59)
    watch_deadlines()
    assert not agent.review(review).escalated

    later(minutes=1)
    watch_deadlines()
    watch_deadlines()

    review = agent.review(review)
    assert (review.status, review.escalated, review.assignee) == ("pending", True, None)
    assert agent.claim(run, "refund", amount=9000).status == "waiting"
    reviewer.client.force_login(reviewer.row)
    assert reviewer.events(run).count("review.escalated") == 1


def test_an_overdue_review_goes_to_the_top_of_the_queue(agent, tenant, reviewer, run, later):
    lost = agent.claim(run, "refund", key="lost", amount=1)
    agent.resume(run)
    later(minutes=1)
    review = agent.claim(run, "refund", amount=9000).review

    def queued():
        return [str(item.id) for item in Queue(reviewer.row, tenant).items(0, 10)]

    assert queued() == [lost.action_id, review.review_id]
    later(minutes=60)
    watch_deadlines()
    assert queued() == [review.review_id, lost.action_id]


def test_an_edit_into_a_stricter_rule_takes_its_deadline(agent, reviewer, run, later):
    review = reviewer.edit(agent.claim(run, "refund", amount=1000).review, amount=9000)
    later(minutes=60)
    watch_deadlines()

    assert agent.review(review).escalated


def test_reviewers_get_a_link_and_no_content(agent, mailroom):
    run = agent.start("alert-zebra", user_id="u-walrus", tags={"customer": "C-otter"})
    review = agent.claim(run, "refund", summary="Pay the heron", amount=1000, to="badger").review

    mails = mailroom.collect()

    assert set(mails) == {"reviewer-1", "reviewer-2"}
    mail = mails["reviewer-1"]
    assert review.url in mail.get_content()
    for word in ("zebra", "walrus", "otter", "heron", "badger", "refund", "fraud-triage"):
        assert word not in f"{mail.items()} {mail.get_content()}"
    assert mailroom.collect() == {}


def test_mail_waits_while_the_tenant_is_suspended(agent, run, outsider, mailroom):
    agent.claim(run, "refund", amount=1000)
    make_operator(outsider.row, actor=COMMAND_LINE)

    outsider.client.post("/operator/tenants/retail/", {"do": "suspend", "reason": "Unpaid"})
    assert mailroom.collect() == {}

    outsider.client.post("/operator/tenants/retail/", {"do": "lift", "reason": "Paid"})
    assert set(mailroom.collect()) == {"reviewer-1", "reviewer-2"}


def test_an_overdue_review_is_mailed_again(agent, run, mailroom, later):
    review = agent.claim(run, "refund", amount=9000).review
    mailroom.collect()
    later(minutes=60)

    mail = mailroom.collect()["reviewer-2"]

    assert "1 overdue" in mail["Subject"]
    assert review.url in mail.get_content()


def test_the_second_approval_is_asked_of_the_others(agent, reviewer, run, mailroom):
    review = agent.claim(run, "refund", amount=9000).review
    mailroom.collect()
    reviewer.approve(review)

    assert set(mailroom.collect()) == {"reviewer-2"}


def test_a_restricted_run_is_not_even_counted_for_those_without_a_grant(
    agent, reviewer, third, run, mailroom
):
    reviewer.post(f"runs/{run.run_id}/grants", people=["reviewer-3"]).expect(200)
    agent.claim(run, "refund", amount=1000)
    assert set(mailroom.collect()) == {"reviewer-1"}

    secret = agent.claim(run, "refund", key="again", amount=1000).review
    agent.claim(agent.start("alert-2"), "refund", amount=1000)
    mails = mailroom.collect()

    assert "2 new" in mails["reviewer-1"]["Subject"]
    assert "1 new" in mails["reviewer-2"]["Subject"]
    assert secret.review_id not in mails["reviewer-2"].get_content()


def test_mail_waits_while_the_server_cannot_take_it(agent, run, mailroom):
    agent.claim(run, "refund", amount=1000)
    mailroom.refusals["reviewer-1@bank.example"] = "451 Try again later"
    assert set(mailroom.collect()) == {"reviewer-2"}

    mailroom.refusals.clear()

    assert set(mailroom.collect()) == {"reviewer-1"}


@pytest.mark.parametrize(("refused", "other"), [("1", "2"), ("2", "1")])
def test_a_mail_refused_for_good_neither_blocks_nor_repeats_the_others(
    agent, run, mailroom, refused, other
):
    agent.claim(run, "refund", amount=1000)
    mailroom.refusals[f"reviewer-{refused}@bank.example"] = "552 Mailbox full"

    assert set(mailroom.collect()) == {f"reviewer-{other}"}
    assert mailroom.collect() == {}


@pytest.mark.parametrize("answer", ["451 Greylisted", "421 Not now", "530 Sign in first"])
def test_a_deferred_recipient_gets_one_mail_later_and_the_other_one_now(
    agent, run, mailroom, answer
):
    agent.claim(run, "refund", amount=1000)
    mailroom.refused_recipients["reviewer-1@bank.example"] = answer
    assert [set(mailroom.collect()) for _ in range(2)] == [{"reviewer-2"}, set()]

    mailroom.refused_recipients.clear()

    assert [set(mailroom.collect()) for _ in range(2)] == [{"reviewer-1"}, set()]


@pytest.mark.parametrize(
    ("limit", "rounds"), [("per_connection", [7, 0, 0]), ("per_round", [5, 2, 0])]
)
def test_a_server_that_hangs_up_after_five_mails_leaves_everyone_with_one(
    tenant, agent, run, mailroom, limit, rounds
):
    for number in range(3, 8):
        person = Person(tenant, f"reviewer-{number}", "reviewer").row
        person.email = f"{person.username}@bank.example"
        person.save(update_fields=["email"])
    setattr(mailroom, limit, 5)
    agent.claim(run, "refund", amount=1000)

    mailed = [list(mailroom.collect()) for _ in rounds]

    assert list(map(len, mailed)) == rounds
    assert len(set().union(*mailed)) == 7


def test_a_deferred_mail_tells_only_of_what_the_person_may_still_decide(
    agent, reviewer, third, run, mailroom
):
    agent.claim(run, "refund", amount=1000)
    decided = agent.claim(agent.start("alert-2"), "refund", amount=1000).review
    mailroom.refused_recipients["reviewer-2@bank.example"] = "451 Greylisted"
    mailroom.collect()
    reviewer.post(f"runs/{run.run_id}/grants", people=["reviewer-3"]).expect(200)
    reviewer.reject(decided)
    mailroom.refused_recipients.clear()

    assert mailroom.collect() == {}
    assert not MailDue.objects.exists()


def test_a_round_that_overlaps_another_sends_nothing(agent, run, mailroom):
    agent.claim(run, "refund", amount=1000)

    with ThreadPoolExecutor(1) as other_worker:
        lock = process_lock("mail")
        other_worker.submit(lock.__enter__).result()
        assert mailroom.collect() == {}
        other_worker.submit(lock.__exit__, None, None, None).result()
        other_worker.submit(lambda: connection.close()).result()

    assert len(mailroom.collect()) == 2


def test_no_mail_leaves_unless_it_is_set_up(agent, run, mailroom, settings):
    settings.SENDS_MAIL = False
    agent.claim(run, "refund", amount=1000)

    assert mailroom.collect() == {}
