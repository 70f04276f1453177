"""Times in the reader's zone with UTC on hover, and lengths of time in words."""

from datetime import UTC, datetime, timedelta

from django import template
from django.utils import dateformat, timezone
from django.utils.html import format_html

register = template.Library()

_UNITS = (("day", 86_400), ("h", 3600), ("min", 60), ("s", 1))


@register.filter
def clock(at: datetime | None) -> str:
    return _time(at, "H:i T")


@register.filter
def clock_seconds(at: datetime | None) -> str:
    """For a column whose heading names the zone."""
    return _time(at, "H:i:s")


@register.filter
def day(at: datetime | None) -> str:
    return _time(at, "D j M Y")


@register.filter
def moment(at: datetime | None) -> str:
    return _time(at, "j M Y, H:i T")


@register.filter
def exact_moment(at: datetime | None) -> str:
    return _time(at, "j M Y, H:i:s T")


@register.filter
def when(at: datetime | None) -> str:
    """The shortest form that cannot be mistaken today."""
    today = timezone.localdate()
    if not at or timezone.localdate(at) == today:
        return clock(at)
    return _time(at, "j M, H:i T") if timezone.localdate(at).year == today.year else moment(at)


@register.filter
def duration(length: timedelta | float | None) -> str:
    """In the largest unit that fits and the one below it: "17 min 6 s"."""
    if not isinstance(length, timedelta | int | float):
        return ""
    seconds = int(length.total_seconds() if isinstance(length, timedelta) else length)
    for place, (unit, size) in enumerate(_UNITS[:-1]):
        if seconds >= size:
            whole, rest = divmod(seconds, size)
            smaller, smaller_size = _UNITS[place + 1]
            words = f"{whole} {unit}{'s' if unit == 'day' and whole > 1 else ''}"
            return f"{words} {rest // smaller_size} {smaller}" if rest >= smaller_size else words
    return f"{seconds} s" if seconds > 0 else "under 1 s"


@register.filter
def time_left(deadline: datetime) -> str:
    left = deadline - timezone.now()
    return f"{_roughly(abs(left))} {'left' if left > timedelta() else 'overdue'}"


@register.filter
def urgency(deadline: datetime) -> str:
    """The tone that goes with `time_left`."""
    left = deadline - timezone.now()
    if left <= timedelta():
        return "danger"
    return "warning" if left <= timedelta(minutes=15) else ""


@register.filter
def ago(at: datetime | None) -> str:
    return _element(at, f"{_roughly(timezone.now() - at)} ago") if at else ""


@register.simple_tag
def zone_in_words() -> str:
    """As in "Europe/Berlin (CET, UTC+1)"."""
    name, now = timezone.get_current_timezone_name(), timezone.localtime()
    if name == "UTC":
        return name
    return f"{name.replace('_', ' ')} ({', '.join(dict.fromkeys([_zone(now), _offset(now)]))})"


def _roughly(length: timedelta) -> str:
    seconds = length.total_seconds()
    if seconds < 60:
        return "under 1 min"
    step = 86_400 if seconds >= 2 * 86_400 else 3600 if seconds >= 6 * 3600 else 60
    return duration(seconds // step * step)


def _time(at: datetime | None, pattern: str) -> str:
    """Django's own T prints nothing in the hour that repeats, when the zone matters most."""
    if not at:
        return ""
    local = timezone.localtime(at)
    words = dateformat.format(local, pattern.removesuffix("T"))
    return _element(at, words + _zone(local) if pattern.endswith("T") else words)


def _element(at: datetime, words: str) -> str:
    utc = at.astimezone(UTC)
    return format_html(
        '<time datetime="{}" title="{} UTC">{}</time>',
        f"{utc:%Y-%m-%dT%H:%M:%SZ}",
        f"{utc:%Y-%m-%d %H:%M:%S}",
        words,
    )


def _zone(local: datetime) -> str:
    """Many zones have no abbreviation, only a number such as +04."""
    name = local.tzname() or ""
    return name if name.isalpha() else _offset(local)


def _offset(local: datetime) -> str:
    offset = f"{local:%z}"
    return f"UTC{offset[0]}{int(offset[1:3])}:{offset[3:5]}".removesuffix(":00")
