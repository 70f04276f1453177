from django.db import models

from audit.references import TermField
from checkpoints.models.run import Run


class SearchTerm(models.Model):
    """A whole reference of a run, as `search_terms.whole` makes it."""

    pk = models.CompositePrimaryKey("run", "term")
    run = models.ForeignKey(Run, models.PROTECT, related_name="terms", db_index=False)
    term = TermField()

    class Meta:
        indexes = [models.Index(fields=["term"], name="term_by_text")]
