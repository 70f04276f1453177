"""Every form checks what it was based on, or says why it need not."""

from django.forms import BaseForm
from django.urls import get_resolver

from audit.models import Entry
from audit.refusals import REFUSED
from tenants.pages.editing import EditingForm, signed
from tests.access.form_kinds import NEEDS_NO_CHECK
from tests.access.page_routes import PAGES
from tests.access.test_walk import knock, undone
from tests.access.world import make_callers, make_world
from tests.pages.desk import words
from tests.pages.editing import editing_forms

APPS = ("tenants.", "checkpoints.", "records.", "waypost.")


def forms_built_on(base):
    # Reading the addresses imports every page.
    assert get_resolver().url_patterns
    below = base.__subclasses__()
    ours = {each for each in below if each.__module__.startswith(APPS)}
    return ours.union(*map(forms_built_on, below))


def test_a_form_is_an_editing_form_or_has_a_reason_why_not():
    others = forms_built_on(BaseForm) - forms_built_on(EditingForm)

    listed = {name for names in NEEDS_NO_CHECK.values() for name in names.split()}
    assert {f"{each.__module__}.{each.__name__}" for each in others} == listed


def test_every_editing_form_refuses_a_basis_that_is_gone(tenant, other_tenant):
    callers = make_callers(tenant, other_tenant)
    world = make_world(tenant, callers)
    last_entry, refusals = Entry.objects.latest("id").id, set()
    gone = {"based_on": signed({"The colour": {"red": "red"}})}

    for route, doors in PAGES.items():
        if not ("GET" in doors and "POST" in doors):
            continue
        client = callers[min(doors["POST"].who & doors["GET"].who - {"agent"} or {"admin"})].client
        with undone(client):
            page = knock(client, "GET", route, doors["GET"], world)
        for form in editing_forms(page):
            with undone(client):
                answer = client.post(page.wsgi_request.get_full_path(), form | gone, follow=True)
                assert "The colour: now none, before red." in words(answer), route
                entries = Entry.objects.filter(id__gt=last_entry, event=REFUSED)
                refusals |= {entry.content["detail"] for entry in entries}

    # Only the view's own check is logged, so a form that its view forgot to check is missing here.
    assert sorted(refusals) == sorted(
        f"The {form.what} changed meanwhile, so nothing was saved."
        for form in forms_built_on(EditingForm)
    )
