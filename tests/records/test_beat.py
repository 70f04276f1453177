from tests.processes import wait_until


def test_a_real_server_seals_by_itself_and_verifies_on_request(unstarted_server, tmp_path):
    seals = tmp_path / "elsewhere"
    unstarted_server.environment |= {
        "WAYPOST_SEAL_EVERY_SECONDS": "1",
        "WAYPOST_SEALS_DIR": str(seals),
    }
    server = unstarted_server.start()
    server.populate("retail", people={"auditor-1": ["auditor"]})
    auditor, route = server.sign_in("auditor-1"), "/api/v1/tenants/retail"

    listed = wait_until(lambda: auditor.get(f"{route}/seals").json()["results"], "a seal")
    assert listed[0]["note"] in [path.read_text() for path in seals.rglob("*.seal")]

    assert auditor.post(f"{route}/verification").status_code == 202
    wait_until(lambda: auditor.get(f"{route}/verification").json()["whole"], "the verification")
