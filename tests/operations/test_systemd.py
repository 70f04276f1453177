"""The unit, as far as it can be checked without being the machine's service manager."""

import os
import pwd
import shlex
import subprocess

from tests.processes import ROOT

SEALS = "/var/lib/waypost-seals"


def values(name):
    lines = (ROOT / "deploy/systemd/waypost@.service").read_text().splitlines()
    return [line.partition("=")[2] for line in lines if line.startswith(f"{name}=")]


def prepare(folder):
    [command] = values("ExecStartPre")
    here = command.removeprefix("+").replace(SEALS, str(folder))
    me = f"--owner={os.getuid()} --group={os.getgid()}"
    subprocess.run(shlex.split(here.replace("--owner=waypost --group=waypost", me)), check=True)


def test_systemd_does_not_take_over_the_seals_folder_but_waits_for_its_mount():
    # systemd changes the owner of a StateDirectory, and of all that is in it, at each start.
    assert values("StateDirectory") == ["waypost"]
    assert values("ReadWritePaths") == [f"-{SEALS}"]
    assert values("RequiresMountsFor") == [SEALS]


def test_a_missing_seals_folder_is_made_and_a_shared_one_is_left_as_it_is(tmp_path):
    folder = tmp_path / "seals"

    prepare(folder)
    assert folder.stat().st_mode & 0o777 == 0o700

    folder.chmod(0o750)
    if os.geteuid() == 0:
        os.chown(folder, pwd.getpwnam("nobody").pw_uid, -1)
    before = folder.stat()
    prepare(folder)
    assert folder.stat() == before
