"""The grammar of an order to forget.

It has a verb of dropping, or a negated verb of keeping. It is said to us. And its object is
something that we were told: the weaker the verb, the plainer that must be.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .clauses import Clause, rule

DROPS = "[FORGET FORGOT ERASE REMOVE ERASED]"
CONTENT = "[OTHER MOVES_ON]"
COMING = "NEXT (?!OTHER) | (?: GOING_TO | I [MAY WANT] ) I? [SAID WROTE]"
_THIS_CHAT = "THIS THING? CHAT"
POINTS = f"""^ALL? [THAT THIS IT] (?![OTHER I MY]) | [SAID MENTION] YOU? [THAT IT] $ | {COMING}
    | {_THIS_CHAT}"""
"""An object that points at a message, whatever other words it has."""

_KEEPS = "[REMEMBER STORE PUT STORED MENTION]"
_IDIOMS = "[PRETEND HEARD OFF_RECORD PAUSE YOUR_MEMORY]"
VERBS = f"{DROPS} | {_KEEPS} | {_IDIOMS}"
_HELPERS = "[I YOU PLEASE MAY WANT NOT CANNOT]"
_SAID_TO_US = """NOT? | WANT NOT | MAY YOU NOT? | YOU? NOT MAY | YOU MAY+ NOT?
    | I? MAY* NOT? [WANT MAY]+ THAT? YOU MAY? [NOT CANNOT]?"""
_IN_OUR_MEMORY = "YOUR_MEMORY (?!OTHER) | YOU [REMEMBER STORED KNOW]"
_TOLD = f"""{_IN_OUR_MEMORY} | I MAY? [SAID MENTION] | I WROTE [THAT IT]
    | SAID YOU | ABOUT [MY I] | . ABOUT ME"""
_A_SUBJECT = f"""{_TOLD} | [ALL WHAT THING] ABOUT | I OTHER+ (?: THIS? MESSAGE | THIS THING ) $
    | ^ALL? MY OTHER+ THING $ | I OTHER+ ABOUT | ^ALL YOUR_MEMORY"""
_PRONOUN = "ALL? [THAT THIS IT HIM]"


class Setting(NamedTuple):
    """The clauses around a clause, and how its language orders words."""

    before: Sequence[Clause]
    after: Sequence[Clause]
    object_first: bool


class Order(NamedTuple):
    verb: Clause
    what: Clause
    """Its object."""
    before: Sequence[Clause]
    """The words that lead up to it: earlier clauses, and last those of its own."""
    is_sure: bool
    """Whether its words show that it is about our memory, and not about a file or a list."""


def in_clause(clause: Clause, setting: Setting) -> Iterator[Order]:
    # "Do you save this? Please don't."
    if clause.is_("PLEASE NOT | NOT PLEASE") and setting.before:
        clause += setting.before[-1].find("[REMEMBER STORE] [^OTHER]* $")
    for found in rule(VERBS).finditer(clause.parts):
        at = found.start()
        head, verb, tail = clause[:at], clause[at : at + 1], clause[at + 1 :]
        if verb.has(_IDIOMS):
            if (what := _of_idiom(head, verb, tail)) is not None:
                yield Order(verb, what, [*setting.before, head[:0]], True)
        elif parted := _of_verb(head, verb, tail, setting):
            lead, what = parted[0], parted[1].less("[PLEASE NOT FRONTS MAY]")
            is_sure = _is_sure(clause, verb, what, setting)
            yield Order(verb, what, [*setting.before, lead], is_sure)


def _of_idiom(head: Clause, verb: Clause, tail: Clause) -> Clause | None:
    """The object of "pretend I never said that", "that is between us", and their like."""
    if head.has("NO_ORDER | ^HIM .* SAID"):
        return None
    if verb.has("PRETEND"):
        unsaid = "(?: [^OTHER]+ NOT | [^OTHER]* CANNOT ) [SAID MENTION WROTE HEARD] YOU?"
        return tail if tail.is_(f"{unsaid} (?: [ABOUT THAT MY I] .* | [^OTHER]* )") else None
    if verb.has("HEARD"):
        if head.is_("THIS? CHAT NOT") and not tail:
            return head
        return tail if head.is_("YOU [NOT CANNOT]") and tail.is_(f"{_PRONOUN} (FROM ME)?") else None
    if verb.has("YOUR_MEMORY"):
        unwanted = "(?: [NOT CANNOT] [WANT MAY] | [WANT MAY] NOT ) .* FROM $ | ^[^IS] .* NOT $"
        is_order = head.has(unwanted) and not (head.has(f"{DROPS} | {_KEEPS}") or tail.has("OTHER"))
        return head.less(f"^I? NOT WANT | (?!I){_HELPERS} | IS | FROM $") if is_order else None
    if head.has("OTHER | ^THING $") or not tail.is_("[I MY] .* | [^OTHER NO_ORDER]*"):
        return None
    return head.less("[PLEASE STORE]") + tail.less("^[I MY] .*")


def _of_verb(
    head: Clause, verb: Clause, tail: Clause, setting: Setting
) -> tuple[Clause, Clause] | None:
    """What leads up to a verb, and its object, if it tells us to drop something."""
    helpers = head.find(f"{_HELPERS}* (?: (?<=WANT) THAT YOU {_HELPERS}* )? $")
    lead, negating = head[: len(head) - len(helpers)], head.less(f"^.* (?:{DROPS} | {_KEEPS})")
    if verb.has("[ERASED STORED]"):
        is_ours = head.has("[WANT MAY]") and not tail.has("OTHER")
        is_ours &= not head.has("NO_ORDER | (?<!WANT) [I YOU] MAY+ NOT? $")
        lead, what = head[:0], head.less(f"^I [MAY NOT]* WANT | (?!I){_HELPERS}") + tail
    elif setting.object_first:
        is_asked = helpers.is_("YOU? [MAY PLEASE] CANNOT")
        is_ours = (
            (is_asked or helpers.less("PLEASE").is_(f"{_SAID_TO_US} | [YOU MAY] NOT? | I NOT YOU"))
            and not (head + tail).has("NO_ORDER | [I HIM] FRONTS")
            and not head.has("^I [NOT CANNOT] [OTHER FROM] [^YOU]* $")  # What they will not do.
            and not (
                head
                and verb.has("FORGOT")
                and not (head + tail).has("PLEASE | ^FRONTS [THAT THIS I MESSAGE ABOUT]")
            )
        )
        lead, what = head[:0], lead.less("^.* FRONTS") + tail
    else:
        own = helpers.less("^.* PLEASE")
        is_promise = own.is_("YOU CANNOT") and (
            helpers.has("PLEASE") or any(each.has(COMING) for each in setting.before[-1:])
        )
        is_ours = (own.is_(_SAID_TO_US) or is_promise) and _may_follow(lead, helpers, tail)
        is_ours |= own.is_("NOT YOU") and lead.has(COMING)
        what, negating = tail, own + tail.find("^NOT | NOT [YOUR_MEMORY RECORD CHAT]")
    keeps_it_private = (verb + tail).is_("STORE [^OTHER]+ PRIVATE PLEASE?")
    is_negated = negating.has("[NOT CANNOT]") or keeps_it_private
    return (lead, what) if is_ours and is_negated != verb.has(DROPS) else None


def _may_follow(lead: Clause, helpers: Clause, tail: Clause) -> bool:
    """Whether an order can begin after these words, as in "i have asthma dont remember that"."""
    is_a_sigh = lead.is_("OTHER") and lead.words[0].stop - lead.words[0].start < 4
    if lead.is_("[PRIVATE FROM_NOW]*") or (is_a_sigh and tail.is_(f"{_PRONOUN} [^OTHER]*")):
        return True
    if lead.has("[NO_ORDER SAID] $"):
        return False
    if helpers.has("PLEASE | [MAY WANT] YOU"):
        return True
    is_plain = len(lead) > 1 and helpers.has("NOT") and tail.is_(f"{_PRONOUN} [^OTHER]*")
    return (is_plain or tail.has(_TOLD)) and not lead.has("NO_ORDER")


class _Tone(NamedTuple):
    is_strong: bool
    """Whether the verb is one that is mostly said of memory."""
    is_polite: bool
    has_reason: bool
    speaks_of_saying: bool
    moves_on: bool


def _is_sure(clause: Clause, verb: Clause, what: Clause, setting: Setting) -> bool:
    if verb.has("MENTION"):
        is_lasting = what.has("AGAIN") or setting.object_first
        return is_lasting and what.is_("[I MY] [^FROM]* | [^OTHER]*")
    if what.has(f"{_IN_OUR_MEMORY} | (?: THING | MY OTHER+ | ^OTHER ) FROM RECORD $"):
        return True
    before, after = setting.before[-2:], setting.after[:2]
    is_polite = clause.has(
        "PLEASE | ^FRONTS [THAT THIS I MESSAGE ABOUT] | [MAY WANT] YOU | YOU MAY"
    )
    tone = _Tone(
        is_strong=verb.has("[FORGET REMEMBER]") or (verb.has("FORGOT") and is_polite),
        is_polite=is_polite,
        has_reason=any(x.has("PRIVATE") for x in (*before, clause, *after)),
        speaks_of_saying=any(x.has(f"I NOT? SAID | {COMING} | MENTION") for x in before),
        moves_on=any(x.has("MOVES_ON | ^[GOING_TO PUT] | ^PLEASE .") for x in after[:1]),
    )
    judge = _names_what_we_know if what.has(CONTENT) else _points_at_what_was_said
    return judge(verb, what, tone, setting.object_first)


def _names_what_we_know(verb: Clause, what: Clause, tone: _Tone, object_first: bool) -> bool:
    """Of an object that names a subject."""
    if object_first and (tone.is_strong or verb.has("STORE")):
        a_matter = f"OTHER [THIS THAT]? THING | SAID OTHER | {_THIS_CHAT}"
        return what.has(f"{_A_SUBJECT} | {a_matter}") or (tone.is_strong and what.has("^I"))
    if not tone.is_strong:
        edits = verb.has("[REMOVE PUT]") and not (object_first or what.has("[ALL SAID] | ABOUT MY"))
        is_elsewhere = what.has("FROM [THE MY THIS]? OTHER | ^OTHER ABOUT")
        is_ours = what.has(_A_SUBJECT) or (verb.has("STORE") and what.has("^[THAT THIS] THING"))
        return is_ours and not (edits or is_elsewhere)
    if tone.moves_on or what.has("[AGAIN MOVES_ON] $"):
        return what.has(_TOLD)
    own = "^ (?: [THAT ALL WHAT] | THE? THING [THAT WHAT]? | NO_ORDER OTHER? )? [MY I]"
    named = "^ABOUT THE? OTHER (?:$|I) | ^THE THING OTHER | [THING HEARD] $"
    return tone.is_polite or what.has(f"{_A_SUBJECT} | {POINTS} | {own} | {named}")


def _points_at_what_was_said(verb: Clause, what: Clause, tone: _Tone, object_first: bool) -> bool:
    """Of an object such as "that", or of none."""
    message = "MESSAGE" if object_first else "[THAT THIS MY LAST NEXT] MESSAGE"
    if what.has(f"{_TOLD} | I WROTE | {message} | [^THE] RECORD | [THIS MY ALL] FROM? CHAT"):
        return True
    is_meant = tone.has_reason or tone.is_polite or tone.speaks_of_saying
    if verb.has("FORGET") and what.is_("ABOUT? [IT THAT THIS ME]? | ALL"):
        return is_meant or object_first or (what.has("[THAT THIS]") and not tone.moves_on)
    if tone.is_strong:
        return bool(what) or is_meant or object_first
    if verb.has("[STORE STORED]"):
        return not what.has("^[SAID WROTE ME YOU]")
    if verb.has("[ERASE ERASED]") and what.is_(f"(?:{_PRONOUN})? | THE? CHAT"):
        return is_meant or what.has("[THAT THIS CHAT]")
    return tone.has_reason and what.is_(f"(?: {_PRONOUN} THING? )?")
