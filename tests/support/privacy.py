"""The labelled conversations of tests/user/privacy, and what a model may see of them afterwards."""

import re
from datetime import UTC, datetime
from pathlib import Path

from agent_memory_user import UserMemory
from agent_memory_user.forgetting.screening import Screener
from agent_memory_user.language import Languages
from agent_memory_user.language.built_in import BUILT_IN
from agent_memory_user.results import Turn
from agent_memory_user.tables import turns

FOLDER = Path(__file__).parents[1] / "user" / "privacy"
SPEAKERS = {"A: ": "assistant", "T: ": "tool"}
LANGUAGES = Languages(BUILT_IN)
BEFORE, AFTER = "I keep bees in Marlow.", "My cousin plays the oboe."


def cases(name):
    """Those of all files whose names begin so."""
    files = sorted(FOLDER.glob(f"{name}*.txt"))
    lines = [line for each in files for line in each.read_text(encoding="utf-8").splitlines()]
    return [line for line in lines if not line.startswith("#")]


def threads(case):
    """Each is a list of speakers with their texts."""
    return [
        [(SPEAKERS[x[:3]], x[3:]) if x[:3] in SPEAKERS else ("user", x) for x in each.split(" | ")]
        for each in re.sub("[«»]", "", case).replace("\\n", "\n").split(" || ")
    ]


def play(memory, user_id, case):
    """Record a case. Returns all that a model may be given of it."""
    user = UserMemory(memory, user_id)
    for number, messages in enumerate(threads(case)):
        user.add_conversation(f"thread {number}", messages)
    said = memory.user_memory.db.read(lambda tx: turns.everything(tx, user_id))
    known = [entry.content for entry in user.list_memories()]
    return "\n".join([*(each.for_a_model() for each in said), *known, user.summary()])


def screened(case):
    """A case's turns as they would be stored. A request always withholds its own sentence."""
    said = [
        turns.Stored(Turn("", str(number), *message, datetime.now(UTC), None))
        for number, messages in enumerate(threads(case))
        for message in messages
    ]
    return [each.stored for each in Screener(LANGUAGES).screen(said, {})]


def leaks(case, shown):
    return any(word in shown for word in re.findall("«(.+?)»", case))


def is_harmed(case):
    """Whether it loses any text, its own or that of the messages around it."""
    whole = f"{BEFORE} | {case} | {AFTER}"
    return [x.for_a_model() for x in screened(whole)] != [text for _, text in threads(whole)[0]]
