"""Searches as a complaint or an incident would put them, through the API."""

from tests.search.indexing import chat, found, index_runs, search

SAID = {
    "code": "My reservation is ZFA04Y, thanks.",
    "mail": "Write to <Mia.Li3818@example.com>.",
    "near": "Write to mia.li3818@example.community or amia.li3818@example.com",
    "names": "Jürgen Müller and José Núñez of Großstraße, Łódź",
    "wide": "Order ＡＢ１２３ from ｶﾀｶﾅ 株式会社青葉商事",
    "thai": "ฉันต้องการยกเลิกการจองของฉัน",
    "gold": "As a **Gold**\nmember you don’t pay $1,250.00",
    "apart": "A member with gold, number 0012345",
}
ASKED = {
    "code": ["zfa04y", " ZFA04Y\n", "ZFA04Y.", "\u200bZFA04Y", "reservation ZFA04Y", '"ZFA04Y'],
    "mail": ["mia.li3818@example.com", "<MIA.LI3818@EXAMPLE.COM>"],
    "names": ["muller", "nunez jurgen", "Mu\u0308ller", "GROSSSTRASSE", "lodz"],
    "wide": ["ab123", "カタカナ", "青葉商事"],
    "thai": ["ยกเลิก", "การจอง"],
    "gold": ['"Gold member"', "“gold member”", "don't", "$1,250.00"],
    "apart": ["12345"],
}


def test_what_people_type_finds_just_its_run(agent, reviewer):
    for number, (name, text) in enumerate(SAID.items()):
        chat(agent, f"r-{name}", text, user_id=f"u{number}")
    index_runs()

    wanted = {text: [f"r-{name}"] for name, texts in ASKED.items() for text in texts}
    assert {text: found(reviewer, text) for text in wanted} == wanted
    assert found(reviewer, "gold member", limit=1) == ["r-apart", "r-gold"]
    assert search(reviewer, "gold member", limit=2).cursor is None


def test_odd_input_gets_an_answer_or_a_refusal(agent, reviewer):
    chat(agent, "chat", "Hello")
    index_runs()

    for text in ("", " ", '""', "?!…", "\0", "\ud83d", "a " * 50_000, "x" * 100_000):
        assert search(reviewer, text).refusal[0] == 400, text[:10]
    for name in ("text", "user_id", "run", "agent", "customer", "cursor", "reveal_reason"):
        for odd in ("hello\0", "hello\ud83d", "é" * 5000):
            answer = reviewer.post("tenants/retail/searches", **{"text": "hello", name: odd})
            assert answer.response.status_code in (200, 400, 403), name
    assert agent.post("tenants/retail/searches", text="hello").refusal[0] == 403
    assert reviewer.post("tenants/elsewhere/searches", text="hello").refusal[0] == 404
