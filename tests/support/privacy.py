"""The labelled conversations of tests/user/privacy, and what a model may see of them afterwards."""

import re
from pathlib import Path

from agent_memory_user import UserMemory
from agent_memory_user.tables import turns

FOLDER = Path(__file__).parents[1] / "user" / "privacy"
SPEAKERS = {"A: ": "assistant", "T: ": "tool"}
BEFORE, AFTER = "I keep bees in Marlow.", "My cousin plays the oboe."


def cases(name):
    """Those of all files whose names begin so."""
    files = sorted(FOLDER.glob(f"{name}*.txt"))
    lines = [line for each in files for line in each.read_text(encoding="utf-8").splitlines()]
    return [line for line in lines if not line.startswith("#")]


def play(memory, user_id, case):
    """Record a case message by message. Returns all that a model may be given of it."""
    user = UserMemory(memory, user_id)
    for number, thread in enumerate(re.sub("[«»]", "", case).replace("\\n", "\n").split(" || ")):
        for place, text in enumerate(thread.split(" | ")):
            if speaker := SPEAKERS.get(text[:3]):
                user.add_turn(f"thread {number}", speaker, text[3:])
            else:
                message = {"role": "user", "content": text, "id": f"{number}.{place}"}
                user.add_conversation(f"thread {number}", [message])
    said = memory.user_memory.db.read(lambda tx: turns.everything(tx, user_id))
    known = [entry.content for entry in user.list_memories()]
    return "\n".join([*(each.for_a_model() for each in said), *known, user.summary()])


def missed(memory, name):
    """The cases of which a marked word is still shown."""
    found = []
    for number, case in enumerate(cases(name)):
        shown = play(memory, f"{name} {number}", case)
        found += [case] * any(word in shown for word in re.findall("«(.+?)»", case))
    return found


def harmed(memory, name):
    """The cases that lose any text, their own or that of the messages around them."""
    found = []
    for number, case in enumerate(cases(name)):
        shown = play(memory, f"{name} {number}", whole := f"{BEFORE} | {case} | {AFTER}")
        texts = (re.sub("^[AT]: ", "", text) for text in whole.replace("\\n", "\n").split(" | "))
        found += [case] * any(text not in shown for text in texts)
    return found
