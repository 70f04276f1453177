"""Who may open each page, and send each form."""

from tests.access.doors import (
    EVERYONE,
    NO_ONE,
    OUTSIDER,
    PEOPLE,
    READERS,
    REVEALER,
    Door,
)

PAGES = {
    "accounts/login/": {
        "GET": Door(EVERYONE),
        "POST": Door(EVERYONE, {"login": "reviewer-1", "password": "wrong"}),
    },
    "accounts/logout/": {"GET": Door(EVERYONE), "POST": Door(EVERYONE)},
    "accounts/password/": {"GET": Door(PEOPLE), "POST": Door(PEOPLE)},
    "accounts/profile/": {"GET": Door(PEOPLE), "POST": Door(PEOPLE, {"time_zone": "UTC"})},
    "first-run/{token}/": {"GET": Door(NO_ONE, at={"token": "slug"})},
    "runs/{run_id}/reveal/": {"GET": Door(REVEALER), "POST": Door(REVEALER, {"reason": "Asked"})},
    "runs/{run_id}/mask/": {"POST": Door(READERS)},
    "log/": {"GET": Door(READERS | OUTSIDER)},
}
