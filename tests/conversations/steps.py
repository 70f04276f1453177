from checkpoints.conversations.services.transcripts import transcript_of
from checkpoints.models import Run
from tests.conversations.folding import chat, in_short


def save(agent, run, *states):
    return [agent.save(run, chat(each)).expect(201) for each in states][-1]


def row(run):
    return Run.objects.select_related("stream").get(id=run.run_id)


def told(run):
    return in_short(transcript_of(row(run)).turns())


def long_chat(count):
    return [f"{'ua'[at % 2]}:{at + 1}" for at in range(count)]
