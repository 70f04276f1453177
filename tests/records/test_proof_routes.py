from tests.records.story import seal


def test_seals_are_listed_newest_first_and_a_proof_can_name_an_older_one(agent, run, auditor):
    seal()
    agent.save(run, 2)
    seal()

    new, old = auditor.get("tenants/retail/seals").expect(200).results
    proof = auditor.get("tenants/retail/proofs/inclusion", index=0, size=old.size, origin=1)

    assert (new.number, new.size) == (2, old.size + 1)
    assert proof.seal == old


def test_a_proof_that_cannot_be_made_is_refused_with_the_cause(auditor):
    def ask(kind, **filters):
        return auditor.get(f"tenants/retail/proofs/{kind}", **filters)

    assert ask("inclusion", index=0).refusal == (404, "not_found")
    seal()

    assert list(ask("inclusion").expect(400).errors) == ["index"]
    assert list(ask("inclusion", index=999).expect(400).errors) == ["index"]
    assert "has lost entries" in ask("consistency", old_size=999).expect(400).detail
    assert ask("consistency", old_size=1, size=999).http == 404
    assert ask("consistency", old_size=1, origin=2).http == 404
