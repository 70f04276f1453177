import pytest
from psycopg.errors import InsufficientPrivilege

from tests.production.cluster import WEB

pytestmark = pytest.mark.production


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE audit_entry SET actor_name = 'nobody'",
        "DELETE FROM audit_entry",
        "TRUNCATE audit_entry",
        "DROP TRIGGER audit_entry_append_only ON audit_entry",
        "ALTER TABLE audit_entry DISABLE TRIGGER audit_entry_append_only",
        "DROP FUNCTION audit_entry_refuse CASCADE",
        "SET session_replication_role = replica",
        "DROP TABLE audit_entry CASCADE",
        "CREATE TABLE another ()",
    ],
)
def test_the_role_that_waypost_runs_as_cannot_alter_the_log(installed, statement):
    with installed.connect("app") as database:
        assert database.execute("SELECT count(*) FROM audit_entry").fetchone()[0]
        with pytest.raises(InsufficientPrivilege):
            database.execute(statement)


def test_a_migration_that_is_due_is_left_to_the_owner(installed):
    rename = "UPDATE django_migrations SET app = %s WHERE app = %s"
    with installed.connect("owner") as database:
        database.execute(rename, ["hidden", "sessions"])
        try:
            done = installed.run("worker", check=False)
        finally:
            database.execute(rename, ["sessions", "hidden"])

    assert done.returncode == 1
    assert "Run `waypost migrate` with the DATABASE_URL of the role that owns it" in done.stderr


def test_the_role_can_back_up_and_is_as_limited_after_the_owner_recovers(installed, tmp_path):
    installed.kill()
    backup = str(tmp_path / "waypost.backup")
    installed.run("backup", backup)

    installed.run("recover", "--replace", backup, DATABASE_URL=installed.database_url("owner"))

    installed.run("create_tenant", "after")
    with installed.connect("app") as database, pytest.raises(InsufficientPrivilege):
        database.execute("DELETE FROM audit_entry")

    # The role can end the recovered state too, and other tests need their policy to count.
    installed.start("redis", *WEB)
    for reviewer in map(installed.sign_in, ("reviewer-1", "reviewer-2")):
        page = reviewer.get("/recovery/").headers["Location"]
        assert reviewer.post(page, data={"reason": "Checked"}).is_redirect
