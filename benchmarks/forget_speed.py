"""`forget` and `update` for a user with 100,000 turns, in Russian as a ratio to English.

Both users have the same made-up history, letter for letter, in their own alphabet.
"""

import statistics
import tempfile
from functools import partial
from pathlib import Path

from measure import arguments, interleave, print_table, ratio
from user_speed import Prose, opened, times

from agent_memory_user import UserMemory

ALPHABETS = {"English": {}, "Russian": str.maketrans("bdfgklmnprstvaeiou", "бдфгклмнпрстваеиоу")}


class Speaker:
    def __init__(self, memory, language, turns):
        self.user, self.alphabet = UserMemory(memory, language), ALPHABETS[language]
        self.prose = Prose(0)
        del self.prose.languages[1:]
        for session in range(0, turns, 1000):
            said = [(("user", "assistant")[n % 2], self.say()) for n in range(min(1000, turns))]
            self.user.add_conversation(f"s{session}", said, learn=False)

    def say(self):
        return self.prose().translate(self.alphabet)

    def forget(self, memory_id):
        self.user.forget(memory_id)

    def update(self, memory_id):
        self.user.update(memory_id, self.say())

    def milliseconds(self, call):
        memories = [self.user.remember(self.say()) for _ in range(5)]
        return statistics.median(times(getattr(self, call), memories))


def main():
    turns, rounds = (20, 1) if arguments(__doc__).parse_args().quick else (100_000, 5)
    rows = []
    with tempfile.TemporaryDirectory() as folder, opened(Path(folder, "memory.db")) as memory:
        speakers = {language: Speaker(memory, language, turns) for language in ALPHABETS}
        for call in ("forget", "update"):
            ms = interleave({n: partial(s.milliseconds, call) for n, s in speakers.items()}, rounds)
            medians = [f"{statistics.median(each):.1f} ms" for each in ms.values()]
            rows.append([f"`{call}`", *medians, ratio(ms["Russian"], ms["English"])])
    print_table([f"Among {turns:,} turns", *ALPHABETS, "Times as long"], rows)


if __name__ == "__main__":
    main()
