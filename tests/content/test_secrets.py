import json

import pytest

from checkpoints.content.masking.masker import Masker, mask, mask_text
from tests.content.samples import nested, value

HIDDEN = "••••••••"
RANDOM = "q7Zr2Lk9Xw4Tn8Vb3Hs6Jd1M"


@pytest.mark.parametrize(
    "key",
    ["password", "DB_PASSWORD", "accessToken", "X-Api-Key", "apiKey", "Authorization", "cvv"],
)
def test_a_value_under_a_secret_name_is_hidden(key):
    assert mask(value({key: "hunter", "in": {key: 737}})) == {key: HIDDEN, "in": {key: HIDDEN}}


@pytest.mark.parametrize(
    "plain",
    [
        {"max_tokens": 500, "prompt_tokens": 120, "token_usage": {"total_tokens": 700}},
        {"idempotency_key": "block-1", "key": "block-card", "shipping": "fast"},
        {"password": None, "secret": False, "token": ""},
        {"authorization": {"amount": 100}, "authorization_code": "A1B2"},
        {"logprobs": [{"token": "the", "logprob": -1}], "text": "the card"},
        {"text": "The bearer presented a task-management-overview. Password: please reset it"},
    ],
)
def test_lookalikes_are_left_alone(plain):
    assert mask(value(plain)) == value(plain)


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("Authorization: Bearer {} sent", RANDOM),
        ("use {} now", f"sk-proj-{RANDOM}"),
        ("use {} now", f"wp_{RANDOM}"),
        ("jwt {} ok", f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{RANDOM}"),
        ("postgres://app:{}@db/main", "p@ss"),
        ("GET /a?api_key={}&b=1", RANDOM),
        ("sent {{'password': '{}'}}", "two words"),
        ("İİ CVV {}.", "737"),
        ("a\n{}\nb", f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}\n-----END RSA PRIVATE KEY-----"),
        ("cut short: {}", f"-----BEGIN PRIVATE KEY-----\n{RANDOM}"),
    ],
)
def test_a_secret_is_known_by_its_shape(around, secret):
    assert mask_text(around.format(secret)) == around.format(HIDDEN)


def test_a_secret_is_hidden_wherever_its_value_occurs():
    state = {"said": "try sunshine!", "sunshine": ["sunshine"], "args": '{"password": "sunshine"}'}

    assert mask(state) == {
        "said": f"try {HIDDEN}!",
        HIDDEN: [HIDDEN],
        "args": f'{{"password": "{HIDDEN}"}}',
    }


def test_a_short_secret_does_not_hide_an_amount():
    masked = mask(value({"cvv": "737", "amount": 737, "note": "code 737, paid 737.50 and 17370"}))

    assert masked == value(
        {"cvv": HIDDEN, "amount": 737, "note": f"code {HIDDEN}, paid 737.50 and 17370"}
    )


def test_a_tools_schema_does_not_turn_its_words_into_secrets():
    assert mask({"password": {"type": "string"}, "note": "a string"})["note"] == "a string"


def test_documents_share_what_was_found():
    masker = Masker({"Authorization": "Token abcdefgh"}, "Sign in with abcdefgh")

    assert masker.mask_text("Sign in with abcdefgh") == f"Sign in with {HIDDEN}"


def test_thousands_of_secrets_are_each_hidden():
    secrets = [f"{n:06}-x" for n in range(3000)]

    masked = mask({"secrets": secrets, "log": " ".join(secrets)})

    assert masked["log"] == " ".join([HIDDEN] * 3000)


def test_the_deepest_state_may_hold_deeper_json_in_a_string():
    for depth in (30, 900):
        inner = "[" * depth + json.dumps({"password": "hunter22"}) + "]" * depth

        assert "hunter22" not in json.dumps(mask(nested(inner, 200)))


@pytest.mark.parametrize("name", ["cvv", "pin", "otp", "password"])
def test_a_repeated_key_in_embedded_json_lays_no_secret_bare(name):
    text = f'{{"{name}":"737412","a":1,"a":2,"{name}":"918273"}}'

    shown = mask({"body": text})["body"]

    assert "737412" not in shown
    assert "918273" not in shown
