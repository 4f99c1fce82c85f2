"""The examples of agents do what they say."""

import runpy

import pytest

from tests.support.programs import ROOT

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def output_of(capsys):
    def run(name):
        runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_a_graph_written_by_hand(output_of):
    system, message = output_of("graph_by_hand").split("[human]")
    assert "My soil is clay" in message and "assistant: Plant leeks" in message
    assert "clay" not in system


def test_a_supervisor_with_two_agents(output_of):
    assert output_of("supervisor").splitlines() == [
        "flights knew her home: True",
        "meals knew her allergy: True",
        """learned: ['I live in Lyon', "I'm allergic to peanuts"]""",
        "recorded: ['user', 'assistant']",
    ]


def test_a_deep_agent(output_of):
    assert [line.split()[-1] for line in output_of("deep_agent").splitlines()] == ["True"] * 3


def test_a_support_desk(output_of):
    assert output_of("support_desk").splitlines() == [
        "Bob's agent knows these policies: ['globex']",
        "After staff approve: Your refund is on its way.",
        "  with Acme's policy still in the prompt: True",
        "  Alice's turns: ['user', 'assistant']",
        "billing recalls it: True",
        "tech recalls it: False",
        "After Alice deletes that conversation, billing recalls it: False",
        "  her memories: []",
        "After Globex leaves: ['acme/alice', 'company:acme']",
    ]


def test_an_analyst_who_learns_from_a_failed_query(output_of):
    *_, accepted, asked, query = output_of("analyst").splitlines()
    assert accepted.startswith("accepted for the team") and asked.startswith("ben")
    assert query.endswith("WHERE is_test = 0 -> 350")
