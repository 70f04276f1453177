from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.template import Context, Template
from django.utils import timezone
from django.utils.html import strip_tags

NOW = datetime(2026, 3, 10, 13, 18, 7, tzinfo=UTC)


def render(source, value=None, zone="Europe/Berlin"):
    with timezone.override(zone), time_machine.travel(NOW, tick=False):
        return Template("{% load times %}" + source).render(Context({"value": value}))


def words(name, value, **options):
    return strip_tags(render("{{ value|" + name + " }}", value, **options))


def test_a_time_is_local_with_utc_on_hover():
    assert render("{{ value|clock }}", NOW) == (
        '<time datetime="2026-03-10T13:18:07Z" title="2026-03-10 13:18:07 UTC">14:18 CET</time>'
    )


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("clock_seconds", NOW, "14:18:07"),
        ("day", NOW, "Tue 10 Mar 2026"),
        ("moment", NOW, "10 Mar 2026, 14:18 CET"),
        ("exact_moment", NOW, "10 Mar 2026, 14:18:07 CET"),
        ("when", NOW + timedelta(hours=9), "23:18 CET"),
        ("when", NOW + timedelta(hours=10), "11 Mar, 00:18 CET"),
        ("when", NOW - timedelta(days=365), "10 Mar 2025, 14:18 CET"),
        ("ago", NOW - timedelta(seconds=330), "5 min ago"),
        ("duration", timedelta(minutes=17, seconds=6), "17 min 6 s"),
        ("duration", 3605, "1 h"),
        ("duration", 90_000, "1 day 1 h"),
        ("duration", 0.4, "under 1 s"),
    ],
)
def test_each_form(name, value, shown):
    assert words(name, value) == shown


@pytest.mark.parametrize("name", ["clock", "moment", "when", "ago", "duration"])
@pytest.mark.parametrize("missing", [None, ""])
def test_what_has_not_happened_shows_as_nothing(name, missing):
    assert words(name, missing) == ""


@pytest.mark.parametrize(
    ("minutes", "shown", "tone"),
    [
        (-12, "12 min overdue", "danger"),
        (0.5, "under 1 min left", "warning"),
        (8.9, "8 min left", "warning"),
        (192, "3 h 12 min left", ""),
        (19 * 60 + 2, "19 h left", ""),
        (75 * 60, "3 days left", ""),
    ],
)
def test_a_deadline_never_promises_more_time_than_there_is(minutes, shown, tone):
    deadline = NOW + timedelta(minutes=minutes)

    assert (words("time_left", deadline), words("urgency", deadline)) == (shown, tone)


def test_the_hour_that_repeats_is_told_apart_by_its_zone():
    first = datetime(2026, 10, 25, 0, 30, tzinfo=UTC)

    assert words("clock", first) == "02:30 CEST"
    assert words("clock", first + timedelta(hours=1)) == "02:30 CET"


@pytest.mark.parametrize(
    ("zone", "clock", "named"),
    [
        ("UTC", "13:18 UTC", "UTC"),
        ("America/New_York", "09:18 EDT", "America/New York (EDT, UTC-4)"),
        ("Asia/Kathmandu", "19:03 UTC+5:45", "Asia/Kathmandu (UTC+5:45)"),
    ],
)
def test_every_zone_is_named(zone, clock, named):
    assert words("clock", NOW, zone=zone) == clock
    assert render("{% zone_in_words %}", zone=zone) == named
