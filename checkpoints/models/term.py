from django.db import models

from audit.references import TermField
from checkpoints.models.run import Run


class SearchTerm(models.Model):
    """Something that a run can be found by, as `search_terms` makes it.

    Bytes sort alike in every database and locale, so one plain index serves prefixes too.
    """

    pk = models.CompositePrimaryKey("run", "term")
    run = models.ForeignKey(Run, models.PROTECT, related_name="terms", db_index=False)
    term = TermField()

    class Meta:
        indexes = [models.Index(fields=["term"], name="term_by_text")]
