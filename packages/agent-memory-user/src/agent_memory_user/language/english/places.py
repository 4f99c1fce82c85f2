"""English rules for where the user lives and works."""

from functools import cache, partial
from zoneinfo import available_timezones

from ..grammar import Rule
from ..text import any_of
from .phrases import AM, ARE, CAPITALIZED, DONT, NOT, PROPER, SPAN, STOPPED, WE, WORD, X
from .words import (
    BUSINESS,
    FUNCTION_WORD,
    GIVEN_NAME,
    JOB,
    NOT_A_PLACE,
    NOT_A_THING,
    PARTNER,
    TRADE,
)

PLACE = r"(?P<x>[^\s,]+(?: [^\s,]+){0,4}?(?:,(?: (?-i:[A-Z])\w+){1,2})?)"
PLACE += "(?: (?:with|near|for|to be|from) .+)?"
LIVE = f"(?:{WE}live|{ARE}living)"
DWELLING = f"an? {WORD}{{0,3}}(?:town|village|city|suburb|apartment|flat|house|studio|condo|farm)"

WORK_AS = (
    f"(?:(?:I work|{AM}working|I(?: got|'ve got| started) a (?:new )?job) as"
    "|my (?:job|profession|occupation) is|I(?: got| was|'ve been) promoted to) "
)
ROLE = f"(?P<x>{WORD}{{0,4}}{JOB})"
AROUND_ROLE = (
    "(?: (?:working )?(?:at|for) (?P<employer>.+)| (?:based|living) in (?P<place>.+)"
    "| (?:in|with|from|who|working|looking|trying|studying|building|speciali[sz]ing) .+"
    f"| of {WORD}?\\w+| on (?:an?|the) {WORD}{{0,2}}team)?"
)
WORKPLACE = f"(?:{BUSINESS}|hospital|school|bank|lab|factory|warehouse|library|university)"
NOT_A_ROLE = r"\b(?:former|ex|aspiring|future|wannabe|bad|terrible|awful|good|great|no|free)\b"
NOT_AN_EMPLOYER = (
    rf"\b(?:{FUNCTION_WORD}|then|hours?|minutes)\b|^(?:\S+ ){{7}}|^(?:\d+(?:[ap]m)?|{SPAN})\b|^"
    + any_of("home work nights? free money a_living a_while my least the_office")
    + r"\b|\b(?:pace|speed|desk|times|team|moment|weekends?|days?|night)$"
)

home = partial(Rule, key="home", says="I live in {x}", tags=("home",), unless=NOT_A_PLACE)
role = partial(Rule, key="work:role", tags=("work", "job"), unless=NOT_A_ROLE)
employer = partial(Rule, key="work:employer", tags=("work", "job"), unless=NOT_AN_EMPLOYER)
ended = partial(Rule, says="")


@cache
def _cities() -> frozenset[str]:
    """The names of time zones are a list of the world's large cities that every machine has."""
    return frozenset(zone.rpartition("/")[2].lower() for zone in available_timezones())


def _names_a_city(groups: dict[str, str]) -> bool:
    return any(groups[end].lower().replace(" ", "_") in _cities() for end in ("old", "x"))


HOME = [
    Rule(
        f"(?:I|we)(?:'ve| have)? moved from (?P<old>.+?) to {PLACE}",
        unless=NOT_A_PLACE,
        either=("I live in {}", "I work at {}"),
        sure=_names_a_city,
    ),
    ended(
        f"I(?:'ve| have)? (?:moved|switched|changed|transferred)(?: jobs)?"
        f" from (?P<old>.+?) to {X}",
        either=("I work at {}", "I work in {}", "I use {}", "I play {}", "I study {}"),
    ),
    ended(
        f"(?:{DONT}live in|{WE}moved (?:away from|out of)|{STOPPED}living in"
        f"|{AM}{NOT}(?:living|based) in"
        f"|{AM}no longer in) {X}",
        ends=("home={x}",),
        unless=NOT_A_PLACE,
    ),
    home(f"{LIVE} (?:in|on) {DWELLING} (?:in|near|outside) {PLACE}", says="{clause}"),
    Rule(f"{LIVE} (?:(?:in|on) {DWELLING}|alone|with my .+)", "home:kind", tags=("home",)),
    home(
        f"(?:{LIVE}|{WE}reside|{ARE}(?:based|located)|(?:I|we)(?:'ve| have) settled"
        f"|my home is|my (?:family|{PARTNER}) and I live) in {PLACE}"
    ),
    home(f"{LIVE} (?:near|(?:just )?outside(?: of)?|close to|on) {PROPER}.*", says="{clause}"),
    home(
        "(?:I|we)(?:'ve| have)? (?:moved|relocated|emigrated) (?:back |over |here )?"
        f"(?:from .+? )?to {PLACE}"
    ),
    home(f"(?:home is|my (?:home|current) city is) {PROPER}"),
    # "I've lived in Peru" may be long over; with "for six years" it is not.
    home(f"(?:I|we)(?:'ve| have) lived in {PLACE}", needs=r" (?:for|since|(?:all )?my) "),
    Rule(rf"(?:my (?:home )?address is|{WE}live at) \d+\w? .+", "home:address", tags=("home",)),
    Rule(
        f"(?:{AM}(?:originally )?from|I come from|my hometown is|(?:I grew up|I was born"
        f"|I(?: was|'m) born and raised) in) (?:{DWELLING} in )?{PLACE}(?: originally)?",
        "origin",
        tags=("hometown",),
        unless=NOT_A_PLACE,
    ),
]

WORK = [
    ended(
        "I(?:'ve| have)? (?:(?:quit|lost|left) my job|resigned|(?:got|was|been) (?:laid off|fired))"
        f"(?: (?:at|from|by) {PROPER}| (?!at|from|by).+| (?:at|from|by) (?:my|the) .+)?",
        ends=("work:employer={x}",),
    ),
    ended(
        f"(?:{DONT}work (?:at|for)|{AM}(?:not working|no longer(?: working)?) (?:at|for|with)"
        f""
        f"|I(?:'ve| have)? (?:(?:quit|left)(?= {CAPITALIZED})|(?:resigned|retired) from"
        f"|(?:stopped|quit) working (?:at|for))) {X}",
        ends=("work:employer={x}",),
        unless=NOT_AN_EMPLOYER,
    ),
    ended(f"{AM}{NOT}an? {ROLE}", ends=("work:role={x}",), needs="no longer|anymore"),
    ended(f"{STOPPED}(?:being|working as) an? {ROLE}", ends=("work:role={x}",)),
    role(
        f"(?:{AM}|I )retired|{AM}(?:unemployed|between jobs|a retired .+)", ends=("work:employer",)
    ),
    role(rf"{AM}(?:self[ -]employed|an? stay[ -]at[ -]home \w+)|I freelance"),
    role(
        f"(?:{AM}|as |being |{WORK_AS})(?P<article>an? |(?<=to )"
        f"|the (?=.+ at )){ROLE}{AROUND_ROLE}",
        says="I'm {article}{x}",
        also=("I work at {employer}", "I live in {place}"),
    ),
    role(f"{ROLE} here", unless=r"^(?:an?|the|any|no|my)\b"),
    role(rf"{WORK_AS}(?:an? )?{WORD}{{0,3}}\w+", needs=" as an? (?!rule|team|result)"),
    role(rf"I teach {WORD}{{0,3}}\w+(?: (?:at|to|in) .+)?", needs=r"teach (?!you|it|th[eia])"),
    role(
        rf"I do {WORD}{{0,2}}\w+(?: for an? {WORD}{{0,2}}{BUSINESS})?",
        needs=f"do (?!it|this|that).+ for (?:a living|work|.+{BUSINESS})",
    ),
    role(
        rf"{AM}in (?:my \w+ year (?:of|at) )?"
        "(?:(?:med|medical|law|grad|nursing|high) school|college|university|uni)"
    ),
    Rule(
        rf"(?:I work|{AM}working) in (?P<x>(?:the )?{TRADE}(?: \w+)?)(?: at (?P<employer>.+))?",
        "work:field",
        says="I work in {x}",
        tags=("work", "job"),
        also=("I work at {employer}",),
    ),
    Rule("I work (?:from home|remotely|nights|(?:the )?night shifts?)", "work:pattern"),
    employer(
        f"(?:I work|{AM}(?:working|employed)) (?:remotely )?(?:at|for|by) {X}"
        "(?: as (?P<job>an? .+))?",
        also=("I'm {job}",),
    ),
    employer(f"(?:I work|{AM}working) in an? {WORD}{{0,2}}{WORKPLACE}"),
    Rule(f"I work in {PROPER}", "work:place", tags=("work",), unless=NOT_A_PLACE),
    employer(
        "(?:I (?:started|got|landed|took) (?:a (?:new )?job|work(?:ing)?) (?:at|with|for)"
        f"|my employer is|my new job is (?:at|with)) {X}(?: as (?P<job>an? .+))?",
        says="I work at {x}",
        also=("I'm {job}",),
    ),
    employer(f"I joined {PROPER} as (?P<job>an? .+)", says="I work at {x}", also=("I'm {job}",)),
    employer(
        f"I(?:'ve| have) (?:been at|been with|worked at|worked for) {PROPER}",
        says="I work at {x}",
        needs=r" years| since \d| worked .+ for ",
        unless=f"^{GIVEN_NAME}$",
    ),
    Rule(
        f"{WE}(?:run|own) (?:an?|my own|our own) {WORD}{{0,3}}(?P<x>{BUSINESS})"
        "(?: (?:in|that|with|called) .+)?",
        "work:business:{x}",
        tags=("work",),
    ),
    Rule(
        f"(?:I (?:study|major in)|my major is"
        f"|{AM}(?:studying|majoring in|doing (?:a|my) (?:phd|master'?s) in)) {X}",
        "study",
        tags=("study",),
        unless=rf"{NOT_A_THING}|^(?:for|with|in|hard|best|late|every|chapter|until|different|various)\b",
    ),
]
