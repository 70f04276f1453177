import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkpoints.content.masking import credentials, secret_search
from checkpoints.content.masking.masker import (
    TOO_MANY,
    Masker,
    hidden_parameters,
    mask,
    mask_text,
    restore_masked_values,
)
from checkpoints.content.masking.secret_search import find_secrets, secrets_in
from checkpoints.content.parsing.values import dump
from tests.content.samples import CARD, seeded, value

HIDDEN = "••••••••"
SECRET = "Tr0ub4dor-x9"

BESIDE_A_NAME = [
    {"name": "X-Api-Key", "value": SECRET},
    {"value": SECRET, "key": "Authorization", "enabled": True},
    {"env": [{"name": "DB_PASSWORD", "value": SECRET}, {"name": "DB_HOST", "value": "db-1"}]},
    {"ParameterKey": "MasterUserPassword", "ParameterValue": SECRET},
    {"selector": "#password", "value": SECRET},
    {"header": "x-auth-token", "values": [SECRET]},
    ["x-api-key", SECRET],
    [["accept", "text/html"], ["password", SECRET]],
    ["Host", "bank.example", "X-Api-Key", SECRET],
    ["psql", "--password", SECRET, "--host", "db-1"],
    ["sshpass", "-p", SECRET, "ssh", "db-1"],
    {"password2": SECRET},
    {"smtp_pass": SECRET},
    {"SecretString": SECRET},
    {"token": {"symbol": "USDC", "data": SECRET}},
]
IN_TEXT = [
    "deploy --password {} --force",
    "deploy --db-password={} --force",
    "deploy --api-key '{}'",
    "deploy --token \\\n  {}",
    "java -password {}",
    "mysql -u root -p{} shop",
    "sshpass -p {} ssh db",
    "docker login -u ci -p {} registry",
    "redis-cli -h db -a {} ping",
    "curl -s -u admin:{} https://bank.example",
    "curl -H 'X-Api-Key: {}' https://bank.example",
    "Authorization: Token {}",
    "PGPASSWORD={} psql",
    "Server=db;Uid=app;Pwd={};",
    "os.environ['API_KEY'] = '{}'",
    "sent [('x-api-key', '{}')]",
    "sent [(b'authorization', b'{}')]",
    "ran ['psql', '--password', '{}', '-h']",
    "sent {{'name': 'X-Api-Key', 'value': '{}'}}",
    'cut short: {{"name": "X-Api-Key", "value": "{}", "a',
    'cut short: {{\\"password\\": \\"{}\\", \\"a',
    "- name: DB_PASSWORD\n  value: {}\n",
    '<input name="password" value="{}">',
    "<password>{}</password>",
    "My password is {}.",
    "my password's {}, thanks",
    "The password for the staging database is {}",
    "I changed my password to {} yesterday",
    "**Password:** {}",
    "The password is **{}**",
    "<p>Your password is {}</p>",
    "Log in with password {} please",
    "the API key is “{}”",
    "Your access token is `{}`.",
    "CREATE ROLE app PASSWORD '{}';",
]


@pytest.mark.parametrize("plain", BESIDE_A_NAME, ids=json.dumps)
def test_a_secret_beside_its_name_is_hidden_there_and_where_it_repeats(plain):
    expected = json.loads(json.dumps(plain).replace(SECRET, HIDDEN))

    assert mask({"sent": plain, "log": f"used {SECRET}"}) == {
        "sent": expected,
        "log": f"used {HIDDEN}",
    }
    assert json.loads(dump(Masker().lazily(plain))) == expected
    assert json.loads(mask_text(json.dumps(plain))) == expected
    assert secrets_in(dump(plain)) == secrets_in(dump(json.dumps(plain))) == {SECRET}


@pytest.mark.parametrize("around", IN_TEXT)
def test_a_secret_in_a_command_or_a_sentence_is_hidden(around):
    text = around.format(SECRET)

    assert mask_text(text) == around.format(HIDDEN)
    assert secrets_in(dump({"said": f"Hello\n{text}"})) == {SECRET}


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("my PIN is {}", "4821"),
        ("the security code is {}.", "918"),
        ("PIN: {}", "4821"),
        ("pin {} please", "4 8 2 1"),
        ("My PIN number is {}", "４８２１"),
        ("the PIN for my debit card is {}", "4821"),
        ("I set my PIN to {}", "4821"),
        ("CVC2 (on the card) is {}", "918"),
        ("the three digits on the back are {}", "918"),
        ("The one-time code was {}", "482 913"),
        ("{} is your verification code", "482913"),
        ("OTP={}", "482913"),
        ("my passcode is {}", "1234"),
        ("my password is '{}'", "correct horse battery"),
        ("the API key is {}", "qwhzkrmvtnbxplsdgf"),
        ("Password:\n{}", "hunter22"),
        ("user: ada, pw: {}", "hunter22"),
        ("token={}", "swordfish"),
        ("my password is {}.", "swordfish"),
        ("Password: {}\nUser: ada", "swordfish"),
        ("run --password {} now", "swordfish"),
        ('run --password "{}" now', "it's two words"),
        ("my password is {} ok", "p(a);ss&1x"),
        ("Cookie: {}\nHost: a", "sid=a1; theme=dark"),
    ],
)
def test_a_short_or_plain_secret_is_hidden_where_it_is_stated(around, secret):
    assert mask_text(around.format(secret)) == around.format(HIDDEN)


@pytest.mark.parametrize(
    "plain",
    [
        {"token": "USDC", "summary": "Send 500 USDC"},
        {"from_token": "stETH", "to_token": "USDC.e", "token": "Ethereum"},
        {"token": {"symbol": "DAI", "decimals": 18, "address": "0x" + "6b17" * 10}},
        {"prior_authorization": "denied", "summary": "Claim denied on review"},
        {
            "prior_authorization": "PA-2026-00123",
            "work_authorization": "H-1B",
            "authorisation": "A7731",
        },
        {"authorization": "approved by phone", "cvv": "mismatch", "otp": "NOT_REQUIRED"},
        {"has_password": "yes", "boarding_pass": "LH-4821-12C", "pass": "first"},
        {"required": ["password", "email"], "fields": ["token", "amount"]},
        {"columns": ["id", "password", "created_at"], "tags": ["cvv", "declined"]},
        {"name": "token", "value": "USDC"},
        {"role": "tool", "name": "reset_password", "content": "Link sent to a1@example.com"},
        ["mkdir", "-p", "build/out-1"],
        ["login", "--password-stdin", "registry-1"],
    ],
    ids=json.dumps,
)
def test_ordinary_values_stay_readable(plain):
    assert mask(value(plain)) == value(plain)
    assert not secrets_in(dump(plain))


@pytest.mark.parametrize(
    "text",
    [
        "The password is incorrect.",
        "Your password was changed on 2026-03-10.",
        "The password is too short, and the password is case-sensitive.",
        "Your password is being reset. A password is mandatory.",
        "Use a password manager. The password must be 12-character.",
        "Password: required",
        "<p>Your password has been changed.</p> The API key's **fingerprint** is below.",
        "We sent the password to ada@example.com",
        "Your PIN is blocked after 3 tries; the PIN is 4 digits.",
        "She entered her PIN 100 times. Chip and PIN 250.00 EUR. PIN 2026-03-10.",
        "The security code is on the back. The error code is 404, the zip code is 10115.",
        "The token is USDC. The token is ERC-20. Token: DAI",
        "Prior authorization: denied. Authorization is pending. Authorization 482913 was voided.",
        "Use the --password option, or --token <TOKEN>, or --password $DB_PASSWORD.",
        "ssh -p 2222 db; mkdir -p a1; mysql -p shop; curl -u admin https://bank.example",
        "token = self.next_token; password = getpass(); secret = config['x']",
        "PWD=/home/ada shipping: 4821 passengers: 300 spin 4821",
    ],
)
def test_sentences_about_secrets_stay_readable(text):
    assert mask_text(text) == text


@pytest.mark.parametrize(
    ("secret", "elsewhere"),
    [
        ("cvv 250", "Your refund is $250"),
        ({"pin": "4821"}, "Order 4821"),
        ({"pin": 250000}, "A loan of 250000"),
        ({"otp": "482913"}, "Paid $482913, or 482913.50, for order 14829130"),
        ({"password": "required"}, "A signature is required"),
        ({"api_key": "missing"}, "The parcel is missing"),
        ({"password": "refund"}, "A refund is due"),
        ({"password": "********"}, "******** Statement ********"),
        ({"credentials": {"user": "ada_1815", "key": SECRET}}, "Refund ada_1815"),
        ("connect(password=passphrase)", "Choose a passphrase"),
    ],
    ids=str,
)
def test_a_short_or_ordinary_value_is_hidden_only_where_it_stands_as_the_secret(secret, elsewhere):
    shown = mask(value([[secret], elsewhere]))

    assert HIDDEN in str(shown[0])
    assert shown[1] == elsewhere


def test_a_code_of_six_digits_is_hidden_where_it_repeats():
    assert mask({"otp": "482913", "log": "Typed 482913."})["log"] == f"Typed {HIDDEN}."


def test_a_secret_known_from_elsewhere_is_hidden_and_survives_an_edit():
    known = find_secrets({"db_password": SECRET})
    params = {"dsn": f"db {SECRET}", "table": "a"}

    shown = mask(params, known=known)

    assert shown == {"dsn": f"db {HIDDEN}", "table": "a"}
    assert restore_masked_values(params, shown | {"table": "b"}, known=known) == params | {
        "table": "b"
    }


def test_with_too_many_secrets_whatever_could_be_one_is_hidden():
    shown = mask_text(f"Refunded 1,200.50 on 2026-03-10 using {SECRET}", known=[TOO_MANY])

    assert shown == f"Refunded 1,200.50 on 2026-03-10 using {HIDDEN}"


@pytest.mark.parametrize(
    ("params", "hidden"),
    [
        ({"to": SECRET, "password": SECRET}, ["/to"]),
        ({"to": f" {SECRET}.x", "password": SECRET}, ["/to"]),
        ({"to": "acct-1acct-2", "secrets": ["acct-1", "acct-2"]}, ["/to"]),
        ({"to": json.dumps([{"id": SECRET}]), "password": SECRET}, ["/to/0/id"]),
        ({"pay": {SECRET: 500}, "password": SECRET}, [f"/pay/{HIDDEN}"]),
        ({"amount": 9000123, "pin": 9000123}, ["/amount"]),
        ({"token": "stETH.e", "password": "stETH.e"}, ["/token"]),
        ({"to": CARD, "note": f"signed with {SECRET}", "password": SECRET}, []),
        ({"header": {"name": "X-Api-Key", "value": SECRET}, "run": ["--password", SECRET]}, []),
    ],
    ids=str,
)
def test_a_parameter_that_is_hidden_without_a_secrets_name_is_listed(params, hidden):
    assert hidden_parameters(value(params), Masker(value(params))) == hidden


filler = st.sampled_from(
    [
        "logprob",
        "pin",
        "s3cr3t-c",
        "a" * 5000,
        'say "hi" \\',
        ":",
        "}, ",
        "é\n",
        "token",
        "--password",
    ]
)
states = st.recursive(
    filler | st.sampled_from([*BESIDE_A_NAME, *(each.format("s3cr3t-b") for each in IN_TEXT)]),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(filler, inner, max_size=3)
        | inner.map(json.dumps)
    ),
    max_leaves=8,
)


@seeded
@given(states, st.sampled_from([None, 1]))
def test_raw_json_gives_the_secrets_that_its_value_does(state, indent):
    raw = json.dumps(state, indent=indent, ensure_ascii=bool(indent)).encode()

    assert secrets_in(raw) == secrets_in(raw) == find_secrets(value(state))


def test_a_name_written_in_escapes_is_still_a_secrets():
    assert secrets_in(rb'{"\u0070\u0061ssword": "Tr0ub4dor-x9"}') == {SECRET}


def test_a_growing_chat_is_searched_only_where_it_is_new(monkeypatch):
    chat = [{"content": f"{n}: reset your password. " * (5 + n % 40)} for n in range(2000)]
    secrets_in(dump({"step": 9, "messages": chat}))
    searched = []
    has_hint = credentials.has_hint
    monkeypatch.setattr(
        credentials, "has_hint", lambda text: searched.append(len(text)) or has_hint(text)
    )
    raw = dump({"step": 10, "messages": [*chat, {"content": f"My password is {SECRET}"}]})

    assert secrets_in(raw) == {SECRET}
    assert 0 < sum(searched) < len(raw) / 10


def test_a_state_is_not_parsed_for_a_secret_that_stands_under_its_name(monkeypatch):
    monkeypatch.delattr(secret_search, "_containers")
    monkeypatch.setattr(secret_search.SecretSearch, "secrets", lambda *texts: frozenset())

    assert secrets_in(dump({"a": [{"db_password": SECRET, "otp": 482913}]})) == {SECRET, "482913"}


@pytest.mark.parametrize("around", ["token={} ok", "password: '{}' ok", "run --token {} ok"])
def test_a_very_long_secret_is_hidden_to_its_end(around):
    assert mask_text(around.format(SECRET * 500)) == around.format(HIDDEN)


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u3000"])
@pytest.mark.parametrize(
    ("words", "secret"),
    [("my PIN is {}", "4821"), ("the security code is {}", "918"), ("--password {}", "Tr0ub4dor")],
)
def test_any_kind_of_space_may_stand_in_a_sentence(space, words, secret):
    assert secret not in mask_text(words.format(secret).replace(" ", space))
