"""What is known of a user, as a Markdown report for people."""

from agent_memory import Transaction, clock

from ..inputs import Selection
from ..results import Profile
from ..service import UserMemoryService
from ..tables import memories, profiles
from ..tables.scope import Scope
from .wording import Wording, one_line


def build(tx: Transaction, service: UserMemoryService, scope: Scope) -> str:
    user_id, chosen = scope.user_id, service.chosen(tx, scope.user_id)
    profile = profiles.load(tx, user_id) or Profile(user_id, clock.now())
    counts = memories.count_by_category(tx, scope)
    top = memories.listed(tx, scope, Selection(limit=10), memories.BY_IMPORTANCE)
    say = Wording(service.languages, chosen, [*(each.content for each in top), profile.summary])
    about = [say.entry("User", user_id), *say.profile(profile).values()]
    about.append(say.entry("Interactions", profile.interaction_count))
    if profile.last_interaction:
        about.append(say.entry("Last interaction", say.date(profile.last_interaction)))
    importance = say("importance")
    sections = {
        "Profile": about,
        "Preferences": list(say.entries(chosen).values()),
        "Summary": say.summary(profile),
        "Counts": [say.entry("Memories", sum(counts.values())), *say.entries(counts).values()],
        "Most important memories": [
            f"{say.memory(entry)} ({one_line(entry.category)}, {importance} {entry.importance:g})"
            for entry in top
        ],
    }
    parts = [
        f"{say.heading(name)}\n\n" + "\n".join(map(_inert, lines))
        for name, lines in sections.items()
        if lines
    ]
    return "\n\n".join([f"# {say('User memory')}", *parts]) + "\n"


def _inert(line: str) -> str:
    """A report is shown as Markdown, where stored text must open no tag."""
    return one_line(line).replace("<", "&lt;")
