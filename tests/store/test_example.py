import runpy

from tests.support.programs import ROOT


def test_the_example_uses_the_store_in_four_places(capsys):
    runpy.run_path(str(ROOT / "examples/store_everywhere.py"), run_name="__main__")
    assert capsys.readouterr().out.splitlines() == [
        "alice's prompt: Answer in this style: brief",
        "alice's prompt: Answer in this style: brief",
        "bob's prompt: Answer in this style: plain",
        "alice's notes on umbrellas: ['Take an umbrella to Lyon']",
        "bob's notes on umbrellas: []",
        "alice's usage: {'model_calls': 5}",
        "the weather service was asked 2 times for 3 questions",
    ]
