import random

import pytest

from agent_memory import InvalidInput
from agent_memory.phrases import Phrase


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
