"""The client as its users get it: a wheel, in a Python that has only what the wheel asks for."""

import shutil
import subprocess
import sys
import venv
from importlib.metadata import Distribution, distribution

from packaging.requirements import Requirement

from tests.operations.test_installing import NOT_SOURCE, built_wheel, run, site_packages
from tests.processes import ROOT

USE = """
import importlib.util, sys
from waypost_client import Waypost

assert not importlib.util.find_spec("django") and not importlib.util.find_spec("waypost")
waypost = Waypost(*sys.argv[1:3])
waypost.save(sys.argv[3], {"step": 3})
print(waypost.restore(sys.argv[3]).state)
"""


def lend_requirements(package, extras, target):
    """Link them in from this Python, since tests download nothing."""
    for requirement in map(Requirement, package.requires or ()):
        marker = requirement.marker
        if marker and not any(marker.evaluate({"extra": each}) for each in ("", *extras)):
            continue
        needed = distribution(requirement.name)
        assert needed.version in requirement.specifier
        for top in {file.parts[0] for file in needed.files} - {"..", "__pycache__"}:
            if not (target / top).exists():
                (target / top).symlink_to(needed.locate_file(top))
        lend_requirements(needed, requirement.extras, target)


def test_the_wheel_works_without_django(tmp_path, url, key, user):
    wheel = built_wheel(shutil.copytree(ROOT / "client", tmp_path / "client", ignore=NOT_SOURCE))
    venv.create(tmp_path / "venv", symlinks=True)
    python, packages = tmp_path / "venv/bin/python", site_packages(tmp_path / "venv")
    command = python.with_name("waypost-mcp")
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel
    )
    client = Distribution.at(next(packages.glob("waypost_client-*.dist-info")))

    lend_requirements(client, [], packages)
    assert run(python, "-I", "-c", USE, url, key, user).strip() == "{'step': 3}"
    assert "[mcp]" in subprocess.run([command], capture_output=True, text=True, env={}).stderr

    lend_requirements(client, ["mcp"], packages)
    assert b"--http" in subprocess.check_output([command, "--help"], env={})
