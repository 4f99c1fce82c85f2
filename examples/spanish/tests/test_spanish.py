"""The plugin must be installed: these tests find it by its entry point, as an application does."""

from datetime import UTC, datetime, timedelta

import pytest

from agent_memory import AgentMemory
from agent_memory_user import UserMemory


@pytest.fixture
def memory(tmp_path):
    with AgentMemory(tmp_path / "agent.db") as opened:
        yield opened


@pytest.fixture
def ana(memory):
    return UserMemory(memory, "ana")


def learned(user, message):
    return [entry.content for entry in user.learn_from_interaction(message)]


def sent(user, message):
    return user.prepare("nuevo", [{"role": "user", "content": message}], record=False)[0]["content"]


def test_it_learns_plain_statements(ana):
    said = "¡Hola! Me llamo Ana y vivo en Sevilla. Soy alérgica al polen y a las nueces."

    assert learned(ana, said) == [
        "Me llamo Ana",
        "Vivo en Sevilla",
        "Soy alérgica al polen",
        "Soy alérgica a las nueces",
    ]
    assert ana.get_profile().name == "Ana"


@pytest.mark.parametrize(
    "message",
    [
        "¿Vivo en Sevilla?",
        "Si me toca la lotería, vivo en Ibiza.",
        "Vivo en la luna.",
        "Traduce al inglés. Vivo en Lima.",
        "Me llamo Batman. Es broma.",
    ],
)
def test_it_is_silent_about_what_is_not_plain(ana, message):
    assert learned(ana, message) == []


def test_it_updates_what_was_said_in_another_language(ana):
    for message in ("I live in Lyon.", "Ahora vivo en Bilbao."):
        ana.learn_from_interaction(message)

    assert [entry.content for entry in ana.list_memories()] == ["Vivo en Bilbao"]


def test_an_instruction_sets_the_language_of_the_headings(ana):
    ana.learn_from_interaction("Respóndeme siempre en español. Vivo en Sevilla.")

    assert ana.load_preferences().language == "es"
    assert "Recuerdos" in sent(ana, "Hola")


def test_what_the_user_takes_back_and_their_secrets_reach_no_model(ana):
    said = [
        "El código de la alarma es 7391.",
        "Tengo tres colmenas.",
        "Tengo epilepsia.",
        "Olvida eso.",
    ]
    ana.add_conversation("lunes", [("user", text) for text in said])

    request = sent(ana, "¿Qué sabes de mis colmenas, mi salud y mi alarma?")
    assert "tres colmenas" in request and "epilepsia" not in request and "7391" not in request


def test_a_search_understands_its_days(ana):
    now = datetime.now(UTC)
    for days, dish in enumerate(["sopa", "paella", "tortilla"]):
        ana.add_turn(dish, "user", f"Cené {dish}.", at=now - timedelta(days=days))

    for day, dish in {"ayer": "paella", "anteayer": "tortilla"}.items():
        assert ana.search_history(f"¿Qué cené {day}?")[0].text == f"Cené {dish}."


def test_it_stops_when_the_plugin_is_disabled(memory, ana):
    memory.plugins.disable("spanish")

    assert learned(ana, "Vivo en Sevilla.") == []
