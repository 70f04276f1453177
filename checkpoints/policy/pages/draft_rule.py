"""Write one rule of a draft.

Every button keeps what was typed and redirects, so that Back and Reload never send a form again.
"""

from functools import cached_property
from typing import Any, cast
from urllib.parse import urlencode

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from audit.refusals import Invalid, Refusal
from checkpoints.content.display.phrases import count
from checkpoints.content.parsing.typed_lists import tidy
from checkpoints.policy.pages import rule_editing
from checkpoints.policy.pages.condition_forms import RecordForm
from checkpoints.policy.pages.draft import draft_url
from checkpoints.policy.pages.rule_forms import RuleForm, as_typed
from checkpoints.policy.pages.typed_forms import as_shown
from checkpoints.policy.rule_sentences import rule_sentence
from checkpoints.policy.rules import read_rule
from checkpoints.policy.services import drafts
from checkpoints.policy.services.drafts import StoredRule, Typed
from checkpoints.policy.services.names_in_use import NamesInUse, names_in_use
from tenants.access import Right
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.editing import EditingForm, Stored
from tenants.pages.forms import form_page, sent
from tenants.pages.typed_text import marks

_NOT_TYPED = ("csrfmiddlewaretoken", marks.NAME, "do", "add", "remove", "add_pair", "use_action")


class BasisForm(EditingForm):
    """The rule as it was opened. A draft without changes follows the policy, so others move it."""

    what = "rule"


class _OpenRule:
    def __init__(self, request: HttpRequest, key: str) -> None:
        self.tenant, self.person = current_tenant(request, Right.DRAFT_POLICY), signed_in(request)
        self.basis = BasisForm(
            sent(request), lambda: self._as_stored(key), self.tenant, self.person
        )
        self.key, self.draft = key, drafts.own_draft(self.tenant, actor=self.person)
        self.stored = drafts.rules_by_key(self.draft.rules).get(key)
        self.typed: Typed = drafts.unsaved_forms(self.draft).get(key) or as_typed(self.stored)
        if kept := self.typed.get("based_on"):
            self.basis.initial["based_on"] = kept[-1]

    def _as_stored(self, key: str) -> Stored:
        rule = drafts.rules_by_key(drafts.own_draft(self.tenant, actor=self.person).rules).get(key)
        if rule is None:
            return {}
        said = as_shown(rule_sentence(read_rule(rule))).removesuffix(".")
        return {"What it says": {drafts.digest_of(rule): f"“{said}”"}}

    @cached_property
    def names(self) -> NamesInUse:
        action, agents = tidy("".join(self.typed.get("action", ()))), self.typed.get("agents", ())
        return names_in_use(self.tenant, actor=self.person, action=action, agents=agents)

    def form(self, *, is_checked: bool) -> RuleForm:
        agents = self.tenant.agents.order_by("name").values_list("name", flat=True)
        teams = self.tenant.teams.annotate(size=Count("group__user"))
        return RuleForm(
            self.typed,
            stored=self.stored,
            agents={name: name for name in agents},
            teams={each.name: f"{each.name} ({count(each.size, 'member')})" for each in teams},
            is_checked=is_checked,
        )

    def rule_in(self, form: RuleForm) -> StoredRule | None:
        """None if the form, which then shows them, has errors."""
        if not form.is_valid():
            return None
        rule = form.rule()
        try:
            drafts.check_rule(self.draft, self.key, rule)
        except Invalid as invalid:
            form.place_errors(invalid.errors)
            return None
        return rule

    def keep_and_reopen(self, **query: str) -> HttpResponse:
        drafts.keep_unsaved(self.tenant, actor=self.person, key=self.key, typed=self.typed)
        query = {"tenant": self.tenant.slug} | {name: text for name, text in query.items() if text}
        return redirect(f"{reverse('policy_draft_rule', args=[self.key])}?{urlencode(query)}")


@form_page
def draft_rule_page(request: HttpRequest, key: str) -> HttpResponse:
    """`?check=1` shows the errors, and `?focus=` names the input to go on with."""
    opened = _OpenRule(request, key)
    if request.method == "POST":
        return _answer(request, opened)
    if key != drafts.NEW and not opened.stored:
        return redirect(draft_url(opened.tenant))
    checked = opened.form(is_checked=True)
    rule = opened.rule_in(checked)
    form = checked if "check" in request.GET else opened.form(is_checked=False)
    _dress(form, opened.names, request.GET.get("focus", ""))
    context: dict[str, Any] = {"form": form, "names": opened.names, "is_new": not opened.stored}
    context["based_on"] = opened.basis["based_on"]
    context["actions"] = opened.names.actions.most_common()
    context["agents"] = [(box, opened.names.agents[box.data["value"]]) for box in form["agents"]]
    if rule:
        context["rule"] = read_rule(rule)
        context["doubts"] = rule_editing.doubts_about(context["rule"], opened.names)
    return render(request, "policy/editor/rule.html", context)


def _answer(request: HttpRequest, opened: _OpenRule) -> HttpResponse:
    posted, tenant, person = request.POST, opened.tenant, opened.person
    if posted.get("do") == "cancel":
        drafts.keep_unsaved(tenant, actor=person, key=opened.key, typed=None)
        return redirect(draft_url(tenant))
    opened.typed = typed = {name: texts for name, texts in posted.lists() if name not in _NOT_TYPED}
    if not opened.stored:
        # The rule may have been removed or renamed in another tab.
        opened.key = drafts.NEW
    if "use_action" in posted:
        typed["action"] = [posted["use_action"]]
        return opened.keep_and_reopen(focus="action")
    if "remove" in posted:
        rule_editing.remove_condition(typed, posted["remove"])
        return opened.keep_and_reopen(focus="add")
    if "add_pair" in posted:
        return opened.keep_and_reopen(focus=rule_editing.add_pair(typed, posted["add_pair"]))
    if "add" in posted:
        saved = len(opened.stored.get("when", ())) if opened.stored else 0
        focus = rule_editing.add_condition(typed, posted["add"], opened.names, saved=saved)
        rule_editing.suggest_matches(typed, opened.names)
        return opened.keep_and_reopen(focus=focus)
    if rule_editing.suggest_matches(typed, opened.names):
        messages.warning(request, "Check which call of the look-up is about the action’s record.")
        return opened.keep_and_reopen()
    if posted.get("do") != "save":
        # Enter, in the first input of a new rule, asks for what that action has.
        is_begun = any(typed.get("name", ())) or posted.get("do") == "read"
        return opened.keep_and_reopen(check="1" if is_begun else "")
    basis = opened.basis
    with basis.showing_refusals(request):
        # First, since errors in the form may come from what changed.
        basis.require_unchanged()
        return _save(request, opened)
    if not basis.meanwhile:
        raise cast(Refusal, basis.refusal)
    typed["based_on"] = [basis["based_on"].value()]
    again = "The form still holds your version. If you save again, the draft takes all of it."
    messages.warning(
        request, " ".join([*map(str, basis.non_field_errors()), *basis.meanwhile, again])
    )
    return opened.keep_and_reopen(check="1")


def _save(request: HttpRequest, opened: _OpenRule) -> HttpResponse:
    if not (rule := opened.rule_in(opened.form(is_checked=True))):
        return opened.keep_and_reopen(check="1")
    put_rule = opened.basis.if_unchanged(drafts.put_rule)
    put_rule(opened.tenant, actor=opened.person, key=opened.key, rule=rule)
    for doubt in rule_editing.doubts_about(read_rule(rule), opened.names)[:3]:
        messages.warning(request, as_shown(f"Check the rule “{rule['name']}”. {doubt}"))
    return redirect(draft_url(opened.tenant))


def _dress(form: RuleForm, names: NamesInUse, focus: str) -> None:
    """Give each input its list of names, and one of them the focus."""
    form.offer("action", "actions")
    for condition in form.conditions:
        lists = dict.fromkeys(("field", "total", "per_field"), "parameters")
        if isinstance(condition, RecordForm):
            condition.lookup = names.lookup(tidy(condition["record"].value() or ""))
            lists = {"record": "lookups", "field": f"{condition.prefix}-fields"}
            for argument, parameter in condition.pairs:
                lists[argument.name] = f"{condition.prefix}-arguments"
                lists[parameter.name] = "parameters"
        for name in lists.keys() & condition.fields.keys():
            condition.offer(name, lists[name])
    fields = [field for each in (form, *form.conditions) for field in each]
    for field in [each for each in fields if each.html_name == focus][:1]:
        field.field.widget.attrs["autofocus"] = True
