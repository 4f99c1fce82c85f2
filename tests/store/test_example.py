import subprocess
import sys

from tests.support.programs import ROOT


def test_the_example_uses_the_store_in_four_places():
    example = [sys.executable, ROOT / "examples/store_everywhere.py"]
    output = subprocess.run(example, capture_output=True, encoding="utf-8", check=True).stdout
    assert output.splitlines() == [
        "alice's prompt: Answer in this style: brief",
        "alice's prompt: Answer in this style: brief",
        "bob's prompt: Answer in this style: plain",
        "alice's notes on umbrellas: ['Take an umbrella to Lyon']",
        "bob's notes on umbrellas: []",
        "alice's usage: {'model_calls': 5}",
        "the weather service was asked 2 times for 3 questions",
    ]
