"""A hold on a case belongs to no one run, and its reason is masked as all of its runs are."""

from tests.visibility.steps import HIDDEN, SECRET, page


def test_a_holds_reason_hides_the_secrets_of_the_runs_that_it_covers(agent, reviewer):
    run = agent.start(input={"db_password": SECRET}, tags={"case": "FR-1"})

    hold = reviewer.post(
        "tenants/retail/holds", scope="case", reference="fr-1", reason=f"It sent {SECRET} out"
    ).expect(201)

    assert hold.reason == f"It sent {HIDDEN} out"
    for address in (f"/holds/{hold.hold_id}/", "/holds/", f"/runs/{run.run_id}/", "/log/"):
        assert SECRET not in page(reviewer, address), address
    assert SECRET not in page(reviewer, "/log/", format="csv")
