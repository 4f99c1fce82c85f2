"""What is known of a user, as a Markdown report for people."""

from collections.abc import Mapping
from typing import Any

from agent_memory import Transaction, clock

from ..inputs import Selection
from ..results import Profile
from ..tables import memories, profiles
from ..tables.scope import Scope
from .labels import Wording, inert


def build(tx: Transaction, scope: Scope, chosen: Mapping[str, Any]) -> str:
    user_id = scope.user_id
    profile = profiles.load(tx, user_id) or Profile(user_id, clock.now())
    counts = memories.count_by_category(tx, scope)
    top = memories.listed(tx, scope, Selection(limit=10), memories.BY_IMPORTANCE)
    say = Wording(chosen, profile, top)
    about = [say.item("User", user_id), *say.profile(profile).values()]
    about.append(say.item("Interactions", profile.interaction_count))
    if profile.last_interaction:
        about.append(say.item("Last interaction", say.date(profile.last_interaction)))
    importance = say("importance")
    sections = {
        "Profile": about,
        "Preferences": list(say.items(chosen).values()),
        "Summary": say.summary(profile),
        "Counts": [say.item("Memories", sum(counts.values())), *say.items(counts).values()],
        "Most important memories": [
            f"{say.memory(entry)} ({inert(entry.category)}, {importance} {entry.importance:g})"
            for entry in top
        ],
    }
    parts = [
        f"{say.heading(name)}\n\n" + "\n".join(lines) for name, lines in sections.items() if lines
    ]
    return "\n\n".join([f"# {say('User memory')}", *parts]) + "\n"
