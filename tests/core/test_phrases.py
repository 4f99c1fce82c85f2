import random

import pytest

from agent_memory import InvalidInput
from agent_memory.phrases import Phrase, Texts


@pytest.mark.parametrize(
    "typed, text, parts",
    [
        ("rabbit", "RabbitMQ or a rabbit", ["Rabbit", "rabbit"]),
        ("garcia", "María García", ["García"]),
        ("café", "CAFE\u0301 noir", ["CAFE\u0301"]),
        ("strasse", "Große Straße 5", ["Straße"]),
        ("иван", "ИВАНОВ", ["ИВАН"]),
        ("don't  go", "Don\u2019t\ngo", ["Don\u2019t\ngo"]),
        ("咖啡", "我喜欢咖啡。", ["咖啡"]),
        ("жир", "Ёж ЖИР, 咖啡 жир", ["ЖИР", "жир"]),
        ("fine", "e\u0301 \ufb01ne", ["\ufb01ne"]),  # As long as before, once it is folded.
        ("a.c", "abc", []),
        (" ", "a b", []),
    ],
)
def test_a_phrase_is_found_as_it_reads(typed, text, parts):
    assert [text[start:end] for start, end in Phrase(typed).places(text)] == parts


def test_places_are_in_order_and_hold_the_phrase():
    chance = random.Random(0)
    for _ in range(500):
        text = "".join(chance.choices("sSßﬃİié\u0301 한あ\ud83d", k=12))
        phrase = Phrase("".join(chance.choices("sfie한", k=chance.randint(1, 2))))
        places = list(phrase.places(text))
        edges = [edge for place in places for edge in place]
        assert edges == sorted(edges) and bool(places) == phrase.is_in(text)
        assert all(phrase.is_in(text[start:end]) for start, end in places)


def test_a_phrase_past_the_limit_is_refused():
    with pytest.raises(InvalidInput, match="text to find"):
        Phrase("x" * 10**6)


def test_sql_and_folded_texts_miss_nothing_that_holds_the_phrase(memory):
    chance, letters = random.Random(0), "sSßﬃfié\u0301 \n%_\\한が咖啡\uff0c,\uff33Я"
    texts = ["".join(chance.choices(letters, k=chance.randint(0, 5))) for _ in range(400)]
    folded, values = Texts(texts), ", ".join(["(?)"] * len(texts))

    def passed(phrase):
        where, params = phrase.narrowing(memory.db.engine.dialect, "column1")
        sql = f"SELECT column1 FROM (VALUES {values}) AS texts WHERE {where}"
        return memory.db.read(lambda tx: {text for (text,) in tx.execute(sql, texts + params)})

    for _ in range(100):
        phrase = Phrase("".join(chance.choices(letters, k=chance.randint(0, 2))))
        holding = [place for place, text in enumerate(texts) if phrase.is_in(text)]
        assert list(folded.holding(phrase)) == holding
        assert passed(phrase) >= {texts[place] for place in holding}
    assert not any(text.isascii() or text == "咖" for text in passed(Phrase("zebra")))


def test_folded_texts_are_found_wherever_they_stand_in_much_text():
    chance = random.Random(0)
    texts = ["".join(chance.choices("abcdefghé咖", k=chance.randint(0, 300))) for _ in range(300)]
    texts.insert(100, "".join(chance.choices("abcdefgh", k=20_000)))
    folded, plain = Texts(texts), [text.replace("é", "e") for text in texts]
    parts = [texts[100][start : start + 100] for start in range(0, 9_000, 29)]
    for text in chance.sample(plain, 100):
        start = chance.randint(0, len(text))
        parts.append(text[start : start + chance.choice([1, 3, 4, 5, 70])])
    for sought in parts:
        holding = [place for place, text in enumerate(plain) if sought in text]
        assert list(folded.holding(Phrase(sought))) == holding
    assert not list(Texts([]).holding(Phrase("")))
