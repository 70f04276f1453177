from tests.cast import rule
from tests.pages.counting import queries_for
from tests.pages.filling import csv_rows, words

SMALL = rule("refund*", 0, ("/amount", "<=", 500), name="Small refunds")


def test_every_version_says_who_and_what_changed(set_policy, auditor):
    set_policy(SMALL)
    few = queries_for(auditor, "/policy/")
    set_policy(SMALL | {"approvals": 2}, *(rule(f"tool-{n}", 1) for n in range(100)))
    assert queries_for(auditor, "/policy/") == few
    assert "Proposed by admin-1, approved by reviewer-1" in words(auditor.client.get("/policy/"))
    assert "Replaced; version 2" in words(auditor.client.get("/policy/?version=1"))
    change = csv_rows(auditor.client.get("/policy/history/"))[0]
    assert change["Before"].endswith("goes ahead without a person.")
    assert change["After"].endswith("needs two approvals, due within 1 day.")
