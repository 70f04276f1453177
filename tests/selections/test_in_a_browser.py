from pathlib import Path

import pytest

from tests import cast
from tests.airline import replay_airline
from tests.browser import faults_of_access, sign_in, watch_for_trouble
from tests.evidence.packs import Auditor, runs_in
from tests.search.indexing import index_runs

pytestmark = pytest.mark.django_db(transaction=True)

# The agent says it in the first two, the user in the third, and only the system prompt in the last.
RECORDS = (5, 46, 44, 1)


def test_from_gold_member_said_by_the_agent_to_a_verified_pack_in_five_clicks(
    transactional_db, live_server, page, tenant, agent, reviewer, tmp_path
):
    runs = [replay_airline(agent, each, reviewer=reviewer, every_message=False) for each in RECORDS]
    index_runs()
    trouble = watch_for_trouble(page, live_server.url)
    sign_in(page, live_server.url, "reviewer-1", cast.PASSWORD).wait_for_load_state()

    page.get_by_role("searchbox").click()
    page.keyboard.type('"Gold member"\n')
    page.get_by_role("link", name="Said by the agent").click()
    page.wait_for_url("**said_by=agent**")
    page.get_by_role("button", name="Export evidence").click()
    page.wait_for_url("**/selections/*/export/")
    faults = list(faults_of_access(page))
    page.get_by_role("button", name="Make the pack").click()
    page.wait_for_url("**/jobs/*/")
    cast.do_jobs()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the pack").click()

    pack = Path(download.value.path()).read_bytes()
    assert runs_in(pack) == {run.run_id for run in runs[:2]}
    assert Auditor(str(tenant.log.verifier_key), tmp_path).fault(pack) == ""
    assert faults + trouble == []
