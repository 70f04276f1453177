"""Waypost installed away from the checkout. Only its dependencies are borrowed from this Python."""

import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.processes import ROOT

NOT_SOURCE = shutil.ignore_patterns(".*", "__pycache__", "*-data", "test-results")


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def site_packages(folder):
    return Path(sysconfig.get_path("purelib", "venv", {"base": folder}))


def install(folder, *requirement):
    venv.create(folder, symlinks=True)
    # A folder that a .pth file names is searched, but its own .pth files are not read. So an
    # editable Waypost in this Python stays out of sight.
    (site_packages(folder) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    run(folder / "bin/python", "-m", "pip", "install", *options, *requirement)
    return folder / "bin"


@pytest.fixture
def source(tmp_path):
    return shutil.copytree(ROOT, tmp_path / "source", ignore=NOT_SOURCE)


def built_wheel(source):
    """By way of a source distribution, as a release is built."""
    out = source.parent / "dist"
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", out, source)
    [wheel] = out.glob("*.whl")
    return wheel


def git_url(source):
    clone = source.parent / "repository.git"
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    run("git", *author, "commit", "--no-gpg-sign", "--no-verify", "-m", "Test", cwd=source)
    run("git", "clone", "--bare", source, clone)
    return f"git+{clone.as_uri()}"


@pytest.mark.parametrize("package", [built_wheel, git_url])
def test_an_installed_waypost_serves_styled_pages_and_takes_a_save(
    package, source, tmp_path, unstarted_server
):
    server = unstarted_server
    server.migrates_itself = True
    server.program = [install(tmp_path / "venv", package(source)) / "waypost"]
    shutil.rmtree(source)
    del server.environment["PYTHONPATH"]

    server.start()

    where = server.python("import waypost; print(waypost.__file__)")
    assert where.startswith(str(site_packages(tmp_path / "venv")))
    browser = server.client()
    page = browser.get("/accounts/login/").text
    assets = re.findall(r'"(/static/[^"]+)"', page)
    assert any(asset.endswith(".css") for asset in assets)
    assert {browser.get(asset).status_code for asset in assets} == {200}
    agent = server.client(server.populate("bank", agents=["triage"])["triage"])
    saved = agent.post("/api/v1/checkpoints", json={"user_id": "u-17", "state": {"step": 3}})
    assert saved.status_code == 201
    assert server.stop() == 0


def test_an_editable_install_uses_the_checkouts_code_and_pages(source, tmp_path):
    python = install(tmp_path / "venv", "--editable", source) / "python"

    code = "from waypost import settings; print(settings.PACKAGE_DIR, settings.ASSETS_DIR)"
    assert run(python, "-c", code, cwd=tmp_path).split() == [f"{source}/waypost", str(source)]
    assert not (site_packages(tmp_path / "venv") / "waypost").exists()
