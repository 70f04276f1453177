"""Why each form that is not an `EditingForm` needs no check of what it was based on."""

NEEDS_NO_CHECK = {
    "It only asks what to show, or previews.": """
        checkpoints.actions.pages.filters.ActionFilters
        checkpoints.control.pages.bulk.FiltersForm
        checkpoints.control.pages.bulk_previews.TargetForm
        checkpoints.jobs.pages.job_list.JobFilters
        checkpoints.runs.pages.checkpoint_picker.SearchForm
        checkpoints.timeline.pages.compare_picker.PickForm
        checkpoints.search.pages.pasted_list.PastedListForm
        checkpoints.search.pages.run_list.SearchForm
        records.pages.erasure.WhomForm
        records.pages.log.LogFilters
        records.pages.oversight.PeriodForm
    """,
    "It makes something new, or adds to what is there, and replaces nothing.": """
        checkpoints.administration.pages.operator.TenantForm
        checkpoints.administration.pages.teams.MapForm
        checkpoints.administration.pages.teams.NewTeamForm
        checkpoints.control.pages.fork.ForkForm
        checkpoints.control.pages.run_forms.NoteForm
        checkpoints.control.pages.run_forms.ReferencesForm
        checkpoints.control.pages.run_forms.RestrictForm
        checkpoints.oversight.pages.samples.DrawForm
        checkpoints.oversight.pages.samples.SizeForm
        checkpoints.replays.pages.starting.StartForm
        checkpoints.runs.pages.checkpoint.NoteForm
        checkpoints.runs.pages.reveal.RevealForm
        records.pages.exports.ExportForm
        records.pages.holds.RunHoldForm
        records.pages.holds.TypedHoldForm
        tenants.pages.accounts.first_run.FirstRunForm
        tenants.pages.accounts.invitation.NewcomerForm
        tenants.pages.admin.agents.NewAgentForm
        tenants.pages.admin.keys.KeyForm
        tenants.pages.admin.people.InviteeForm
        tenants.pages.admin.people.InviteForm
        tenants.pages.admin.sign_in_settings.MapForm
        tenants.pages.admin.webhooks.WebhookForm
    """,
    "Its button names one step and sends no old values. The service judges the step as of now.": """
        checkpoints.administration.pages.deliveries.Switches
        checkpoints.administration.pages.teams.UnmapForm
        checkpoints.control.pages.bulk.LiftForm
        checkpoints.control.pages.bulk.SuspendForm
        checkpoints.control.pages.run_forms.LiftForm
        checkpoints.control.pages.run_forms.ResumeForm
        checkpoints.control.pages.run_forms.StopForm
        checkpoints.desk.pages.handover.HandoverForm
        checkpoints.desk.pages.stalled_run.StalledRunForm
        checkpoints.jobs.pages.job.AnswerForm
        checkpoints.replays.pages.replay.SignOffForm
        records.pages.bulk_holds.SharedReasonForm
        records.pages.holds.ReasonForm
        records.pages.recovery.EndForm
        tenants.pages.admin.agents.SuspensionForm
        tenants.pages.admin.keys.RevokeForm
        tenants.pages.admin.keys.RotateForm
        tenants.pages.admin.sign_in_settings.RequireForm
        tenants.pages.admin.sign_in_settings.ResetForm
        tenants.pages.admin.sign_in_settings.UnmapForm
    """,
    "It decides on or signs what was shown, and names that by a digest, time, count or list.": """
        checkpoints.control.pages.bulk_previews.RequestForm
        checkpoints.control.pages.rollback.RollbackForm
        checkpoints.desk.pages.action.OutcomeForm
        checkpoints.desk.pages.quality_check.MarkForm
        checkpoints.desk.pages.review.DecisionForm
        checkpoints.desk.pages.review_edit.EditForm
        records.pages.access_review.SignOffForm
        records.pages.erasure.AskForm
    """,
    "It proves who someone is, by a password or a code that must hold now.": """
        tenants.pages.accounts.linking.ProofForm
        tenants.pages.accounts.sign_in.ChangePasswordForm
        tenants.pages.accounts.sign_in.SignInForm
        tenants.pages.accounts.single_sign_on.ConnectForm
        tenants.pages.accounts.totp.CodeForm
    """,
    "It is part of a rule's page, whose `BasisForm` makes the check.": """
        checkpoints.policy.pages.condition_forms.ConditionForm
        checkpoints.policy.pages.condition_forms.CountForm
        checkpoints.policy.pages.condition_forms.FieldForm
        checkpoints.policy.pages.condition_forms.RecordForm
        checkpoints.policy.pages.condition_forms.TotalForm
        checkpoints.policy.pages.condition_forms.WarningForm
        checkpoints.policy.pages.rule_forms.RuleForm
        checkpoints.policy.pages.typed_forms.TypedForm
    """,
    "Other forms build on it.": """
        checkpoints.control.pages.run_forms.RunForm
        checkpoints.web.pages.date_range.DaysForm
        checkpoints.web.pages.masked_search.AddressedSearchForm
        checkpoints.web.pages.masked_search.MaskedSearchForm
        tenants.pages.accounts.profile.NewAccountForm
        tenants.pages.admin.sign_in_settings.SettingForm
        tenants.pages.editing.EditingForm
        tenants.pages.forms.PageForm
    """,
}
