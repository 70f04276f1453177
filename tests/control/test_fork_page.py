from checkpoints.models import Run
from tests.pages.saved import CARD, link, words_of


def test_a_fork_starts_from_the_page_and_can_be_compared_from_it(run, reviewer):
    address = f"/checkpoints/{run.head_id}/fork/"
    assert "A fork never touches the world" in words_of(reviewer.client.get(address))

    sent = reviewer.client.post(address, {"run": " what-if "})

    fork = Run.objects.get(name="what-if")
    assert (sent.url, str(fork.forked_from_id)) == (fork.get_absolute_url(), run.head_id)
    assert link(reviewer.client.get(address), "Compare with") == (
        f"/checkpoints/{fork.head_id}/compare/?base={run.head_id}"
    )


def test_a_name_in_use_is_refused_and_kept(run, reviewer):
    page = reviewer.client.post(f"/checkpoints/{run.head_id}/fork/", {"run": run.name})

    assert "has a run of that name already" in words_of(page, 409)
    assert f'value="{run.name}"' in page.text


def test_the_suggested_name_gives_no_card_away(agent, reviewer):
    page = reviewer.client.get(f"/checkpoints/{agent.start(f'card {CARD}').head_id}/fork/")

    assert 'value="fork-1"' in page.text
    assert CARD not in page.text
