import pytest
from django.test import Client

from tests.accounts.steps import is_signed_in, last_entry, sign_in
from tests.pages.editing import edit
from tests.processes import PASSWORD

NEW_PASSWORD = " another long phrase "


def change_password(client, current, new):
    typed = {"oldpassword": current, "password1": new, "password2": new}
    return client.post("/accounts/password/", typed, follow=True)


def test_the_footer_offers_utc_only_in_another_zone(desk):
    for zone, is_offered in (("Asia/Kolkata", True), ("UTC", False)):
        page = edit(desk, "/accounts/profile/", {"time_zone": zone}, follow=True).text

        assert f"Times are in {zone}" in page
        assert ("Hover" in page) == is_offered


def test_a_saved_profile_changes_the_zone_of_pages_and_is_logged(desk, officer, other_tenant):
    typed = {"time_zone": "Asia/Kolkata", "email": " officer-1@example.com "}

    page = edit(desk, "/accounts/profile/", typed, follow=True).text

    assert "Your profile is saved." in page
    assert "Times are in Asia/Kolkata (IST, UTC+5:30)." in page
    changes = officer.stream_in(other_tenant).entries.filter(event="person.profile_changed")
    assert [entry.content for entry in changes.order_by("seq")] == [
        {"setting": "time zone", "before": "Europe/Berlin", "after": "Asia/Kolkata"},
        {"setting": "email", "before": "none", "after": "officer-1@example.com"},
    ]


@pytest.mark.parametrize(
    ("time_zone", "email", "said"),
    [
        ("../../etc/passwd", "a@example.com", "Name a time zone"),
        ("Asia/Tokyo", "not an address", "Enter a valid email address"),
        ("Asia/Tokyo", "a@example.com\nBcc: b@example.com", "Enter a valid email address"),
    ],
)
def test_a_bad_profile_saves_nothing_and_keeps_the_text(desk, officer, time_zone, email, said):
    answer = edit(desk, "/accounts/profile/", {"time_zone": time_zone, "email": email})

    assert answer.status_code == 400
    assert said in answer.text
    assert f'value="{email}"' in answer.text
    officer.refresh_from_db()
    assert (officer.time_zone, officer.email) == ("Europe/Berlin", "")


def test_a_new_password_is_logged_and_signs_other_browsers_out(desk, officer, tenant, other_tenant):
    elsewhere = Client()
    sign_in(elsewhere, "officer-1", PASSWORD)

    assert "Your password is changed." in change_password(desk, PASSWORD, NEW_PASSWORD).text

    for each in (tenant, other_tenant):
        assert last_entry(officer.stream_in(each)).event == "person.password_changed"
    assert is_signed_in(desk)
    assert not is_signed_in(elsewhere)
    assert sign_in(elsewhere, "officer-1", PASSWORD).status_code == 200
    assert sign_in(elsewhere, "officer-1", NEW_PASSWORD).status_code == 302


def test_a_new_password_takes_the_current_one(desk, officer, tenant):
    assert "not your current password" in change_password(desk, "guess", NEW_PASSWORD).text

    assert last_entry(officer.stream_in(tenant)).content["code"] == "wrong_password"
    officer.refresh_from_db()
    assert officer.check_password(PASSWORD)


def test_guessing_the_current_password_is_cut_short(desk):
    answers = [change_password(desk, "guess", NEW_PASSWORD) for _ in range(6)]

    assert answers[-1].status_code == 429
    assert "Wait a minute" in answers[-1].text


def test_a_short_password_is_refused(desk):
    assert "too short" in change_password(desk, PASSWORD, "short").text
