"""Saving states, and reading their pages as a person does."""

import html
import re

from checkpoints.models import Checkpoint

CARD = "4539148803436467"
SWAP = {"HX-Request": "true"}


def save(agent, run, state, **more):
    return agent.save(run, state, **more).expect(201).checkpoint_id


def save_exactly(agent, state: bytes, run="exact"):
    body = b'{"user_id": "u-17", "run": "%s", "state": %s}' % (run.encode(), state)
    return agent.send("POST", "checkpoints", body).expect(201).checkpoint_id


def words_of(response, status=200):
    assert response.status_code == status, response.text[-3000:]
    main = response.text.partition("<main")[2] or response.text
    inline = re.sub(r"</?(?:span|a|strong|code|time|ins|del)\b[^>]*>", "", main)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", inline)).split())


def link(response, words):
    """The address of the first link that holds these words."""
    links = re.findall(r'<a [^>]*?href="([^"]*)"[^>]*>(.*?)</a>', response.text, re.DOTALL)
    return html.unescape(next(address for address, inside in links if words in inside))


def reveal(person, run):
    response = person.client.post(f"/runs/{run.run_id}/reveal/", {"reason": "A complaint"})
    assert response.status_code == 302


def damage(checkpoint_id):
    Checkpoint.objects.filter(id=checkpoint_id).update(encrypted_state=b"\x01" + b"x" * 40)


def pad_with_steps(run, first, last):
    """Rows without states, which is enough for a list."""
    row = Checkpoint.objects.get(run=run.run_id, seq=1)
    Checkpoint.objects.bulk_create(
        Checkpoint(run=row.run, seq=seq, entry_id=0, size=2, label=f"Step {seq}", kind="saved")
        for seq in range(first, last + 1)
    )
