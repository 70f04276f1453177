from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests import cast
from tests.browser import faults_of_access, sign_in, watch_for_trouble
from tests.evidence.packs import Auditor, runs_in
from tests.search.chats import chat
from tests.search.indexing import index_runs

pytestmark = pytest.mark.django_db(transaction=True)


def test_from_what_the_agent_said_to_a_verified_pack_in_five_clicks(
    transactional_db, live_server, page, tenant, agent, reviewer, tmp_path
):
    told = [chat(agent, f"told-{number}", reply="You are a Gold member.") for number in range(2)]
    chat(agent, "asked", user="Am I a Gold member?")
    chat(agent, "apart", reply="A member may buy gold.")
    index_runs()
    trouble, addresses = watch_for_trouble(page, live_server.url), []
    page.on("request", lambda asked: addresses.append(asked.url))
    sign_in(page, live_server.url, "reviewer-1", cast.PASSWORD).wait_for_load_state()

    page.keyboard.type("/Gold member\n")
    page.get_by_role("button", name="Only as a phrase").click()
    expect(page.locator(".snippets mark")).to_have_count(3)
    page.locator(".snippets a").first.click()
    page.wait_for_url("**#*")
    page.go_back()
    page.reload()
    expect(page.locator("#q")).to_have_value('"Gold member"')
    assert list(faults_of_access(page)) == []

    page.get_by_role("link", name="Said by the agent").click()
    expect(page.locator(".snippets mark")).to_have_count(2)
    page.get_by_role("button", name="Export evidence").click()
    page.get_by_role("button", name="Make the pack").click()
    page.wait_for_url("**/jobs/*/")
    cast.do_jobs()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the pack").click()

    pack = Path(download.value.path()).read_bytes()
    assert runs_in(pack) == {run.run_id for run in told}
    Auditor(str(tenant.log.verifier_key), tmp_path).verify(pack)
    assert [address for address in addresses if "member" in address] == []
    assert trouble == []
