import subprocess
import sys
import traceback

import pytest

from waypost_client import AsyncWaypost, Unauthenticated, Waypost, WaypostError


@pytest.mark.parametrize("ending", ["/", "/api/v1", "/api/v1/\r\n", "/api/v1/docs#/runs"])
def test_the_url_and_key_work_as_people_paste_them(url, key, user, ending):
    with Waypost(f" {url}{ending}", f'"Bearer {key}"\n') as waypost:
        assert waypost.save(user, 1).seq == 1


def test_the_environment_gives_the_url_and_key(url, key, user, monkeypatch):
    monkeypatch.setenv("WAYPOST_URL", url)
    monkeypatch.setenv("WAYPOST_KEY", key)

    with Waypost() as waypost:
        assert waypost.save(user, 1).seq == 1
    with pytest.raises(ValueError, match="No Waypost key"):
        Waypost(key="")


def test_a_path_prefix_is_kept():
    with Waypost("http://127.0.0.1/waypost/", "k") as waypost:
        assert waypost.connection.url == "http://127.0.0.1/waypost/api/v1"


@pytest.mark.parametrize(
    ("bad_url", "bad_key", "message"),
    [
        (None, "s3cret", "set WAYPOST_URL"),
        ("127.0.0.1:8000", "s3cret", "must look like"),
        ("s3cret", "http://127.0.0.1", "must look like"),
        ("http://agent:s3cret@127.0.0.1", "k", "must not hold a password"),
        ("http://127.0.0.1", "s3cret\nX-Other: 1", "Copy it again"),
        ("http://127.0.0.1", "s3cret…", "Copy it again"),
    ],
)
def test_a_bad_setting_is_explained_and_not_repeated(bad_url, bad_key, message, monkeypatch):
    monkeypatch.delenv("WAYPOST_URL", raising=False)

    with pytest.raises(ValueError, match=message) as refusal:
        Waypost(bad_url, bad_key)

    assert "s3cret" not in str(refusal.value)


def test_the_key_is_never_printed(url, key, user):
    with Waypost(url, key + "x") as waypost, pytest.raises(Unauthenticated) as refusal:
        waypost.save(user, 1)

    shown = [waypost, AsyncWaypost(url, key), vars(waypost.connection), vars(refusal.value)]
    assert key not in repr(shown) + "".join(traceback.format_exception(refusal.value))


def test_a_url_that_is_not_the_api_says_so(url, key, user):
    with Waypost(f"{url}/nowhere", key) as lost, pytest.raises(WaypostError, match="Check the URL"):
        lost.save(user, 1)


def test_the_client_imports_nothing_of_the_server():
    script = "import sys, waypost_client; print('django' in sys.modules, 'waypost' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False False\n"
