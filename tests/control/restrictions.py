"""What the tests of lifting a restriction share."""


def restrict(person, run, *names):
    person.post(f"runs/{run.run_id}/grants", people=names).expect(200)


def ask(person, run, reason="The wrong run"):
    return person.post(f"runs/{run.run_id}/lifts", reason=reason)


def sees(person, run):
    return person.get(f"runs/{run.run_id}").http == 200
