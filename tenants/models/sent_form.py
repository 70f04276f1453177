from django.db import models
from django.utils import timezone


class SentForm(models.Model):
    """A form that a browser sent a short while ago. Only that browser can decrypt the columns."""

    id = models.UUIDField(primary_key=True)
    sent_at = models.DateTimeField(default=timezone.now)
    # It is empty from the form's first change until its answer, and stays so after a crash.
    encrypted_answer = models.BinaryField(default=b"")
    # A page that shows a secret, or the fields from which a preview is made.
    encrypted_page = models.BinaryField(default=b"")
    encrypted_fields = models.BinaryField(default=b"")
