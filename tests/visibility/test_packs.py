from tests.evidence.packs import download, export, pack_of, unzipped
from tests.visibility.steps import HIDDEN, SECRET


def test_a_pack_is_withheld_once_it_shows_what_was_found_to_be_a_secret(agent, run, auditor):
    agent.save(run, 2, label=f"Tried {SECRET}").expect(201)
    job = export(auditor, run)
    agent.save(run, {"db_password": "Zr52-nnQx8wLk"}).expect(201)
    assert SECRET.encode() in unzipped(download(auditor, job))["report.html"]

    agent.save(run, {"db_password": SECRET}).expect(201)

    assert auditor.get(f"jobs/{job.job_id}/pack").refusal == (409, "pack_outdated")
    assert auditor.client.get(f"/jobs/{job.job_id}/pack/").status_code == 409
    report = unzipped(pack_of(auditor, run))["report.html"].decode()
    assert (SECRET in report, f"Tried {HIDDEN}" in report) == (False, True)
