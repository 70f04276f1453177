"""The demo: made-up cases, made through the real services, and an agent that carries them on."""

from django.conf import settings

PASSWORD = "waypost-demo"  # noqa: S105 - printed for whoever starts the demo
# Each person's roles, and how the welcome puts them.
PEOPLE = {
    "reviewer-1": (("reviewer", "reveal"), "decides reviews, and may reveal masked values"),
    "reviewer-2": (("reviewer",), "decides reviews: the second pair of eyes"),
    "admin-1": (("admin",), "manages people, agents and the policy"),
    "auditor-1": (("auditor",), "reads runs and the log, and changes nothing"),
}


def prepare() -> str:
    """Fill the database if it is empty, and say how to sign in."""
    # The live agent imports this package before Django is set up.
    from tenants.models import Tenant
    from waypost.demo.seeding import seed

    if not Tenant.objects.exists():
        seed()
    return "\n".join(
        [
            "This is a demo: every person, customer and case in it is made up.",
            f"Sign in at {settings.WAYPOST_URL}{settings.LOGIN_URL} with the password {PASSWORD}",
            *(f"  {username:12}{does}" for username, (_, does) in PEOPLE.items()),
        ]
    )
