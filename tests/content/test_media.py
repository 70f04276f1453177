import base64
import json
import random

import pytest

from checkpoints.content.conversations.turns import read_turns
from checkpoints.content.diffs.comparison import compare
from checkpoints.content.diffs.in_words import in_words
from checkpoints.content.diffs.side_by_side import side_by_side
from checkpoints.content.display.document import document
from checkpoints.content.parsing.media import with_media_described
from tests.content.samples import CARD, all_text


def encoded(start=b"\x89PNG\r\n\x1a\n", size=60 * 1024, seed=1):
    return base64.b64encode(start + random.Random(seed).randbytes(size - len(start))).decode()


PNG = encoded()
URI = f"data:image/png;base64,{PNG}"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (URI, "PNG image, 60 KB"),
        (PNG, "PNG image, 60 KB"),
        (f"See ![it]({URI}) here", "See ![it]([PNG image, 60 KB]) here"),
        (json.dumps({"scan": encoded(b"%PDF-1.7")}), '{"scan": "[PDF document, 60 KB]"}'),
        (f"data:audio/wav;rate=8000;base64,{encoded(b'', 300)}", "WAV audio, 300 bytes"),
        (encoded(b"", 2 * 1024 * 1024), "Base64 data, 2.0 MB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_files_data_is_described(text, shown):
    assert with_media_described(text) == shown


@pytest.mark.parametrize(
    "text",
    [encoded(b"", 64), "0a1b" * 1000, "Ab3dEf\n" * 1000, "https://shop.example/9j/" + "a" * 80],
    ids=["a key", "hex", "a column of ids", "an address"],
)
def test_text_that_only_resembles_data_is_kept(text):
    assert with_media_described(text) == text


def test_an_image_is_described_anywhere_in_a_state():
    image = {"type": "image", "source": {"type": "base64", "data": PNG}}
    result = {"role": "tool", "tool_call_id": "c", "content": [image]}
    state = {"scan": URI, "rows": [{"scan": PNG}, {"scan": URI}], "messages": [result]}

    shown = all_text(document(state))

    assert shown.count("PNG image, 60 KB") == 4
    assert PNG[:20] not in shown + repr(read_turns([result]))


def test_an_image_in_which_masking_finds_a_card_number_is_still_described():
    state = {"scan": f"{URI[:402]}/{CARD}/{URI[420:]}"}

    assert document(state).fields[0].node.text == "PNG image, 60 KB"


def test_an_actions_parameters_are_shown_as_they_are():
    assert document({"scan": URI}, every_field=True).fields[0].node.text.startswith(URI[:100])


@pytest.mark.parametrize("before", [{}, {"scan": "none yet"}, {"scan": encoded(seed=2)}])
@pytest.mark.parametrize("view", [in_words, side_by_side])
def test_a_comparison_describes_an_image_that_was_added_or_replaced(view, before):
    shown = all_text(view(compare(before, {"scan": PNG})))

    assert "PNG image, 60 KB" in shown
    assert PNG[:11] not in shown


@pytest.mark.parametrize(
    ("part", "shown"),
    [
        (
            {"type": "input_audio", "input_audio": {"data": "AAAA" * 400, "format": "wav"}},
            "WAV audio, 1 KB",
        ),
        (
            {"document": {"format": "csv", "name": "May", "source": {"bytes": "YSxi"}}},
            "CSV document, 3 bytes (May)",
        ),
        (
            {"type": "image_url", "image_url": "https://shop.example/a"},
            "Image at https://shop.example/a",
        ),
        ({"fileData": {"mimeType": "video/mp4", "fileUri": "gs://b/v"}}, "MP4 video at gs://b/v"),
    ],
)
def test_an_attachment_is_described_by_its_type_and_its_size_or_place(part, shown):
    (turn,) = read_turns([{"role": "user", "content": [part]}])

    assert (turn.attachments, turn.other) == ([shown], {})
