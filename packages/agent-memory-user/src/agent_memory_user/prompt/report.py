"""What is known of a user, as a Markdown report for people."""

from collections.abc import Mapping
from typing import Any

from agent_memory import Transaction, clock

from ..inputs import Selection
from ..memories import table as memories
from ..profiles import table as profiles
from ..records import Profile
from .labels import Wording, inert


def build(tx: Transaction, user_id: str, chosen: Mapping[str, Any]) -> str:
    profile = profiles.load(tx, user_id) or Profile(user_id, clock.now())
    counts = memories.count_by_category(tx, user_id)
    top = memories.listed(tx, user_id, Selection(limit=10), memories.BY_IMPORTANCE)
    say = Wording(chosen, profile, top)
    about = [say.item("User", user_id), *say.profile(profile)]
    about.append(say.item("Interactions", profile.interaction_count))
    if profile.last_interaction:
        about.append(say.item("Last interaction", say.date(profile.last_interaction)))
    importance = say("importance")
    sections = {
        "Profile": about,
        "Preferences": say.items(chosen),
        "Summary": say.summary(profile),
        "Counts": [say.item("Memories", sum(counts.values())), *say.items(counts)],
        "Most important memories": [
            f"{say.memory(entry)} ({inert(entry.category)}, {importance} {entry.importance:g})"
            for entry in top
        ],
    }
    parts = [
        f"{say.heading(name)}\n\n" + "\n".join(lines) for name, lines in sections.items() if lines
    ]
    return "\n\n".join([f"# {say('User memory')}", *parts]) + "\n"
