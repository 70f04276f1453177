"""Line icons on a 16-unit grid. They decorate: the words beside them carry the meaning."""

from django import template
from django.utils.html import format_html

register = template.Library()

_RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z"
_SHIELD = "M8 1.75 2.75 3.5v4.25c0 3 2.1 5.3 5.25 6.5 3.15-1.2 5.25-3.5 5.25-6.5V3.5z"
_EYE = "M1.5 8C3 5.2 5.2 3.75 8 3.75S13 5.2 14.5 8C13 10.8 10.8 12.25 8 12.25S3 10.8 1.5 8z"

_PATHS = {
    "agent": "M3 5.5h10v7.5H3zM8 5.5v-3M6 8.5v1M10 8.5v1M1 8.5v2M15 8.5v2",
    "alert": "M8 2.25 1.75 13.25h12.5zM8 6.5v3M8 11.4v.1",
    "arrow-right": "M3 8h10M9 4l4 4-4 4",
    "bolt": "M9 1.75 3.5 9H8l-1 5.25L12.5 7H8z",
    "chart": "M2 13.5h12M4 11V8M8 11V3M12 11V6",
    "check": "m3.25 8.5 3.25 3.25 6.25-7.25",
    "check-circle": _RING + "M5.25 8.25l2 2 3.5-4.25",
    "chevron-down": "m4 6 4 4 4-4",
    "chevron-left": "M10 4 6 8l4 4",
    "chevron-right": "m6 4 4 4-4 4",
    "circle": _RING,
    "clock": _RING + "M8 4.75V8l2.25 1.5",
    "compare": "M2 3h12v10H2zM8 3v10",
    "copy": "M5.75 5.75h8v8h-8zM10.25 3.25v-1h-8v8h1",
    "download": "M8 2.25v8M4.75 7.25 8 10.5l3.25-3.25M3 13.5h10",
    "edit": "m2.5 13.5.75-3.25 7.75-7.75 2.5 2.5-7.75 7.75zM9.5 4l2.5 2.5",
    "eye": _EYE + "M8 6.25a1.75 1.75 0 1 0 0 3.5 1.75 1.75 0 0 0 0-3.5z",
    "eye-off": _EYE + "M2.5 2.5l11 11",
    "file": "M3.5 1.75H9l3.5 3.5v9h-9zM9 1.75v3.5h3.5M6 8.5h4M6 11h4",
    "filter": "M2 4h12M4.5 8h7M6.75 12h2.5",
    "flag": "M3.5 14V2.5h9L10.5 5.75 12.5 9h-9",
    "fork": "M8 14V9L3.5 4.5M8 9l4.5-4.5M3 7V4h3M13 7V4h-3",
    "inbox": "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 1.5h3l1-1.5H14",
    "info": _RING + "M8 7.5V11M8 5v.1",
    "key": "M5.25 8a2.75 2.75 0 1 0 0 5.5 2.75 2.75 0 0 0 0-5.5zM7.25 8.75 13 3M11 5l2 2",
    "list": "M6 4h8M6 8h8M6 12h8M2.5 4h.1M2.5 8h.1M2.5 12h.1",
    "lock": "M3.5 7h9v6.75h-9zM5.5 7V4.75a2.5 2.5 0 0 1 5 0V7",
    "message": "M2.25 3h11.5v8H7.5l-3 2.75V11H2.25z",
    "minus": "M4 8h8",
    "pause": "M5.5 3.5v9M10.5 3.5v9",
    "people": (
        "M6 3a2.25 2.25 0 1 0 0 4.5A2.25 2.25 0 0 0 6 3zM1.75 13.25a4.25 3.75 0 0 1 8.5 0"
        "M10.5 3.1a2.25 2.25 0 0 1 0 4.3M12 9.9c1.4.6 2.25 1.8 2.25 3.35"
    ),
    "person": "M8 2.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM3 13.75a5 4 0 0 1 10 0",
    "play": "M5 3.25v9.5L12.5 8z",
    "plus": "M3.5 8h9M8 3.5v9",
    "print": "M4.5 5.5V2h7v3.5M4.5 11.5H2v-6h12v6h-2.5M4.5 9.25h7V14h-7z",
    "question": _RING + "M6.25 6.5A1.75 1.75 0 1 1 8 8.25V9M8 11.2v.1",
    "retry": "M13.25 8A5.25 5.25 0 1 1 11.7 4.3l1.55 1.45M13.25 2.5v3.25H10",
    "search": "M7 2.25a4.75 4.75 0 1 0 0 9.5 4.75 4.75 0 0 0 0-9.5zM10.5 10.5l3.25 3.25",
    "shield": _SHIELD,
    "shield-check": _SHIELD + "M5.75 7.75l1.75 1.75 2.75-3.25",
    "sign-out": "M6.5 2.5H3v11h3.5M7 8h7M11.25 5.25 14 8l-2.75 2.75",
    "stop": "M3.75 3.75h8.5v8.5h-8.5z",
    "swap": "M3 5.25h10l-2.5-2.5M13 10.75H3l2.5 2.5",
    "tool": "M2 3h12v10H2zM4.75 6.25 6.75 8l-2 1.75M8.75 10h2.5",
    "undo": "M5.75 3 2.75 6l3 3M3 6h6.75a3.5 3.5 0 0 1 0 7H7",
    "unfold": "m5 5.75 3-3 3 3M5 10.25l3 3 3-3",
    "x": "m4 4 8 8M12 4l-8 8",
    "x-circle": _RING + "M6 6l4 4M10 6l-4 4",
}


@register.simple_tag
def icon(name: str, classes: str = "") -> str:
    return format_html(
        '<svg class="icon {}" viewBox="0 0 16 16" aria-hidden="true"><path d="{}"/></svg>',
        classes,
        _PATHS[name],
    )
