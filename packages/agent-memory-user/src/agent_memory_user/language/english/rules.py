"""The plain ways in which people state a fact or a taste of their own in English."""

from functools import partial

from ..grammar import Rule
from ..text import any_of
from .names import GIVEN_NAME, KNOWN_PLACE
from .words import (
    CONDITION,
    DIET,
    FUNCTION_WORD,
    JOB,
    LANGUAGE,
    MEAT,
    MEATLESS,
    MONTH,
    NOT_A_NAME,
    NOT_A_THING,
    NOT_AN_ALLERGEN,
    NUMBER,
    PARTNER,
    PASTIME,
    PET,
    PREPOSITION,
    RELATIVE,
    SOFTWARE,
    SUBJECT,
    WITH_A_CONDITION,
    WORKPLACE,
)

_ADVERB = any_of("""
    really also still currently now just recently finally actually absolutely totally honestly
    usually mostly always quite very severely highly deathly mildly extremely happily strictly""")
ADVERBS = f"(?:{_ADVERB} ){{0,2}}"
I = f"I {ADVERBS}"  # noqa: E741
WE = f"(?:I|we) {ADVERBS}"
DID = f"(?:I|we)(?:'ve| have)? {ADVERBS}"
AM = f"(?:I'm|I am|I've been|I have been) {ADVERBS}"
HAVE = f"(?:{WE}have(?: got)?|(?:I|we)'ve got) "
DONT = f"{I}(?:don't|do not|no longer|never) (?:really )?"
NOT = "(?:not|no longer) (?:really )?"
STOPPED = f"{DID}(?:stopped|quit|gave up|given up) "

X = "(?P<x>.+?)"
WORDS = r"(?:[\w/+#'-]+ ){0,3}"
_CAPITALIZED = r"(?-i:[A-ZÀ-ÞĀ-Ž])[\w'&.-]*"
PROPER = f"{_CAPITALIZED}(?: (?:(?:de|van|von|da|of|upon) )?{_CAPITALIZED}){{0,3}}"
NAME = r"(?:(?:dr|mr|mrs|ms|prof)\.? )?[^\W\d][\w'-]*(?: [^\W\d][\w'-]*){0,2}"

ending = partial(Rule, says="")

name = partial(
    Rule, key="name", says="My name is {x}", tags=("name",), sets={"name": "{x}"}, unless=NOT_A_NAME
)
_NAME_IS = "my (?:first |full |real )?name is"
_CALL_ME = "(?:I go by|(?:you can |everyone |people |my friends )?(?:just )?calls? me)"
_DATE = rf"(?:on )?(?:the )?(?:{MONTH} (?:the )?\d|\d+\w* (?:of )?{MONTH}|\d+[-/.]\d)[\w ./-]*"
IDENTITY = [
    name(f"{_NAME_IS} {X}", only=PROPER, unless=r"^not\b|(?-i:[A-Z]{3})"),
    name(f"{_NAME_IS} {X}", only=NAME),
    name(f"{_CALL_ME} {X}(?: from now on| instead)?", only=f"{PROPER}|{GIVEN_NAME}"),
    name(f"(?:I'm|I am) {X}", only=f"{GIVEN_NAME}(?: {_CAPITALIZED})?"),
    Rule(rf"(?:{AM}|{I}turned )[1-9]\d(?: ?(?:years? old|y/?o))?", "age", tags=("age",)),
    Rule(r"I was born in (?:19|20)\d\d", "birth-year", tags=("age",), needs=r"\d$"),
    Rule(f"my (?:birthday|bday|date of birth) is {_DATE}|I was born {_DATE}", "birthday"),
    Rule(r"my time ?zone is (?P<x>\w+/[\w/-]+|UTC)", "timezone", sets={"timezone": "{x}"}),
]

home = partial(
    Rule,
    key="home",
    says="I live in {x}",
    tags=("home",),
    only=f"{KNOWN_PLACE}|(?:the )?{PROPER}",
    unless=f"^{SOFTWARE}$|'s\\b|(?-i:[A-Z]{{4}})",
)
_WITH = "(?: with my .+)?"
HOME = [
    home(f"(?:{WE}(?:live|reside)|(?:{AM}|we're )(?:living|based)) in {X}{_WITH}"),
    # "I've lived in Peru" may be long over, but with "since 2019" it is not.
    home(f"(?:I|we)(?:'ve| have) lived in {X}", needs=r" (?:since|for \w+ years)\b"),
    home(
        f"{DID}(?:moved|relocated) (?:back |house )?(?:from .+ )?to {X}{_WITH}",
        only=KNOWN_PLACE,
        unless="^us$",
    ),
    ending(
        f"{DID}(?:moved|switched|changed jobs) from (?P<old>.+) to {X}",
        either=("I live in {x}", "I work at {x}"),
    ),
    ending(f"(?:{DONT}live in|{DID}moved (?:away from|out of)) {X}", ends=("home={x}",)),
    Rule(rf"(?:my (?:home )?address is|{WE}live at) \d+\w? .+", "home:address", tags=("home",)),
    Rule(
        f"(?:{AM}(?:originally )?from|my hometown is) {X}(?: originally)?",
        "origin",
        tags=("hometown",),
        only=KNOWN_PLACE,
    ),
]

_EMPLOYER = f"(?:the )?{PROPER}|(?:an?|the) {WORDS}{WORKPLACE}"
role = partial(
    Rule,
    key="work:role",
    tags=("work", "job"),
    only=f"{WORDS}{JOB}",
    unless=rf"\b(?:{FUNCTION_WORD}|{PREPOSITION}|former|ex|aspiring|future|wannabe|amateur|home"
    r"|bad|terrible|awful|good|great|better|slow|fast|quick|real|bit)\b",
)
employer = partial(
    Rule,
    key="work:employer",
    tags=("work", "job"),
    only=_EMPLOYER,
    unless=rf"^(?:{FUNCTION_WORD}|home|nights?|free)$",
)
_AS = "(?: as (?P<job>an? .+))?"
_COMPANY = f"{X}(?: (?:inc|corp|ltd|llc|gmbh))?"
WORK = [
    role(
        f"(?:{AM}|{I}work as |{AM}working as )(?P<a>an?) {X}"
        f"(?: (?:at|for) (?P<employer>{_EMPLOYER}))?"
        f"(?: (?:based|living) in (?P<place>.+)| in {PROPER}| (?:with|working) .+)?",
        says="I'm {a} {x}",
        also=("I work at {employer}", "I live in {place}"),
    ),
    role(f"{AM}(?:retired|unemployed)|{I}retired", ends=("work:employer",)),
    employer(f"(?:{I}work|{AM}working) (?:at|for) {X}(?: in {PROPER})?{_AS}", also=("I'm {job}",)),
    employer(
        f"{DID}(?:started|got) (?:a (?:new )?job|working) at {X}{_AS}",
        says="I work at {x}",
        also=("I'm {job}",),
    ),
    ending(f"{DID}(?:quit|left) (?P<old>{PROPER}) (?:for|to join) {X}", either=("I work at {x}",)),
    ending(f"{DID}(?:quit|left) {X}", only=PROPER, ends=("work:employer={x}",)),
    ending(f"{DID}(?:quit|lost|left) my job(?: at {_COMPANY})?", ends=("work:employer={x}",)),
    ending(
        f"(?:{DONT}work (?:at|for)|{STOPPED}working (?:at|for)|{DID}resigned from) {_COMPANY}",
        ends=("work:employer={x}",),
    ),
    ending(
        f"(?:{AM}no longer|{STOPPED}(?:being|working as)) an? {X}",
        ends=("work:role={x}",),
        only=f"{WORDS}{JOB}",
    ),
    Rule(
        f"(?:{I}study|{AM}(?:studying|majoring in)|my major is) {X}(?: at {PROPER})?",
        "study",
        tags=("study",),
        only=rf"(?:\w+ )?{SUBJECT}",
        unless=rf"\b(?:{FUNCTION_WORD}|{PREPOSITION}|the|some)\b",
    ),
]

family = partial(Rule, tags=("family",), of_another=True)
relative = partial(family, only=NAME, unless=NOT_A_NAME)
_KIN = f"(?P<kin>{RELATIVE}|{PET})"
_CALLED = "(?:'s name is| is called| is named)"
FAMILY = [
    Rule(f"(?:{AM}(?:{NOT})?|{WE}got )(?:married|engaged)", "family:status", tags=("family",)),
    Rule(
        f"(?:{AM}|{WE}got )(?:single|divorced|widowed)",
        "family:status",
        tags=("family",),
        ends=("family:partner",),
    ),
    ending(f"{I}broke up with my {PARTNER}", ends=("family:partner", "family:status=engaged")),
    relative(f"my {PARTNER}{_CALLED} {X}", "family:partner"),
    relative(f"(?:my|our) {_KIN}{_CALLED} {X}", "family:{kin}:{x}"),
    relative(f"{HAVE}an? (?:\\w+ )?{_KIN} (?:named|called) {X}", "family:{kin}:{x}"),
    # Only a count replaces a count. Whoever has two sisters also has a sister.
    family(f"(?:{HAVE}(?:no|{NUMBER})|{DONT}have(?: any| an?)?) {_KIN}", "family:{kin}"),
    family(
        rf"{HAVE}an? (?:{NUMBER}[ -]year[ -]old |older |younger |twin )?{_KIN}",
        ends=("family:{kin}=no", "family:{kin}=don't"),
    ),
]

allergy = partial(
    Rule,
    key="allergy:{x}",
    tags=("allergy",),
    stands=True,
    many=True,
    only=r"[\w'-]+(?: [\w'-]+){0,2}",
    unless=NOT_AN_ALLERGEN,
)
no_allergy = partial(allergy, tags=(), stands=False)
diet = partial(Rule, key="diet:{x}", tags=("diet", "food"), stands=True, only=DIET)
condition = partial(Rule, key="health:{x}", tags=("health",), many=True, only=CONDITION)
_DEGREE = r"(?:(?:severe|serious|mild|bad|chronic|type [12]|\w+ (?:weeks|months)) )?"
_ALLERGY = "(?:allerg(?:y|ies)|intolerance)"
_NO_MEAT = ("diet:vegan", "diet:vegetarian", "diet:pescatarian")
_BACK_TO = f"(?:{AM}|{DID}(?:went|gone) )back to"
_EATS = f"(?:{I}eat|(?:{AM}|{DID}(?:started|began) )eating|{_BACK_TO}(?: eating)?)"
HEALTH = [
    no_allergy(f"{AM}{NOT}allergic to {X}"),
    no_allergy(f"(?:{DID}outgr[eo]wn?|{DONT}have) (?:an?|my) {X} {_ALLERGY}"),
    allergy(f"(?:{AM}allergic|{HAVE}(?:an? )?{_DEGREE}{_ALLERGY}) to {X}"),
    allergy(f"{HAVE}an? {_DEGREE}{X} {_ALLERGY}"),
    no_allergy(rf"{AM}{NOT}(?P<x>\w+)[ -]intolerant"),
    allergy(rf"{AM}(?P<x>\w+)[ -]intolerant"),
    diet(f"{AM}{NOT}(?:an? )?{X}", stands=False),
    diet(f"(?:{AM}|we're |{DID}(?:went|gone|became) )(?:an? )?{X}", only=MEATLESS, ends=_NO_MEAT),
    diet(f"(?:{AM}(?:on )?|{WE}(?:only eat|eat|keep|follow) )(?:an? |the )?{X}(?: diet)?"),
    ending(f"{STOPPED}(?:being )?(?:an? |the )?{X}(?: diet)?", only=DIET, ends=("diet:{x}",)),
    Rule(f"{_EATS} (?P<x>{MEAT})", "like:{x}", tags=("food",), ends=_NO_MEAT),
    Rule(f"{_EATS} (?P<x>fish|seafood)", "like:{x}", tags=("food",), ends=_NO_MEAT[:2]),
    Rule(f"{_EATS} (?P<x>dairy|cheese|eggs)", "like:{x}", tags=("food",), ends=_NO_MEAT[:1]),
    diet(
        f"{I}(?:can't|cannot) (?:eat|drink) {X}",
        key="avoid:{x}",
        many=True,
        only="",
        unless=f"{NOT_A_THING}|^{PREPOSITION} ",
    ),
    ending(f"I can (?:eat|drink) {X}", needs=" again$", ends=("allergy:{x}", "avoid:{x}")),
    ending(f"my {X} (?:is gone|went away)", only=CONDITION, ends=("health:{x}",)),
    condition(f"{DONT}have {X}"),
    condition(f"{AM}{NOT}(?:an? )?{X}", only=WITH_A_CONDITION),
    condition(f"{AM}(?:an? )?{_DEGREE}{X}", only=WITH_A_CONDITION, stands=True),
    condition(f"(?:{HAVE}|{I}suffer from |I was diagnosed with ){_DEGREE}{X}", stands=True),
    condition(f"{I}use an? {X}", only="wheelchair|screen reader|hearing aid", stands=True),
]

skill = partial(Rule, many=True)
SKILLS = [
    skill(
        f"(?:(?:{I}(?:can |only )?|{DONT})speak|{AM}fluent in) (?:some |a little |a bit of )?{X}",
        "speaks:{x}",
        tags=("language",),
        only=LANGUAGE,
    ),
    skill(f"{AM}learning (?:the )?{X}", "learning:{x}", only=f"{LANGUAGE}|{PASTIME}"),
    skill(f"(?:{I}|{DONT})play (?:the )?{X}", "plays:{x}", tags=("hobby",), only=PASTIME),
]

# "I like hiking in winter" and "I like reading comics" hold anywhere. "I like taking control"
# tells how someone does the thing that is being talked about, and misleads without it.
_FOR_PLEASURE = any_of("""
    eat drink cook bak play watch listen read writ paint collect learn runn rid grow visit""")
_A_WAY = rf"^(?!{_FOR_PLEASURE}ing )(?-i:[a-z]*[aeiouy][a-z]*ing) (?!(?:and|or|in|at) )"

# A liking and a dislike of one thing share a key, so that the later replaces the earlier.
taste = partial(
    Rule, key="like:{x}", category="preference", many=True, unless=f"{NOT_A_THING}|{_A_WAY}"
)
favorite = partial(Rule, key="favorite:{kind}", category="preference")
_FAVORITE = (
    "my (?:(?:all[ -]time|absolute|current|new|latest|personal) )?favou?rite"
    r" (?!one|part|thing|bit)(?P<kind>\w+(?: \w+)??)(?: now| these days| at the moment| right now)?"
)
_FEEL = any_of("like love enjoy adore prefer hate dislike detest")
_OF_TASTE = any_of("""
    animal colou?r cuisine dessert dish drink flavou?r flower food fruit genre music season sport
    subject tea""")
TASTES = [
    # A name is safe after any kind. Other words may tell its state: "my favorite mug is broken".
    favorite(
        f"{_FAVORITE} (?:is|are) (?:now )?(?:the )?(?P<x>{_CAPITALIZED}(?: \\S+){{0,6}})",
        unless=rf"\b\w$|\b(?-i:{FUNCTION_WORD})$",
    ),
    favorite(
        f"{_FAVORITE} (?:is|are) (?:now )?(?:the )?{X}",
        needs=f"rite {_OF_TASTE} ",
        unless=rf"{NOT_A_THING}|^(?:\w{{3,}}ed|gone|over|{PREPOSITION})\b",
    ),
    favorite(f"{X} (?:is|are) (?:now )?{_FAVORITE}", unless=NOT_A_THING),
    # These say that the old one is over, even if the new one cannot be read.
    ending(f"{_FAVORITE} (?:has )?changed(?: to .+)?", ends=("favorite:{kind}",)),
    ending(
        f"{_FAVORITE} (?:is|are) .+",
        needs=r"^my (?:new|current) |\bnow (?:is|are) ",
        ends=("favorite:{kind}",),
    ),
    ending(f"{X} (?:is|are)(?:n't| not| no longer) {_FAVORITE}", ends=("favorite:{kind}={x}",)),
    taste(f"{I}prefer {X} (?:over|to) (?P<other>.+)", ends=("like:{other}=prefer",), many=False),
    taste(f"(?:{I}|{DONT})(?!hate to ){_FEEL} {X}"),
    taste(f"{I}(?:can't|cannot) stand {X}", unless=f"{NOT_A_THING}|^{PREPOSITION} |^still"),
    taste(f"{AM}(?:{NOT})?an? (?:big |huge )?fan of {X}"),
    taste(
        f"(?:{DONT}(?:eat|drink)|{STOPPED}(?:eating|drinking)) {X}",
        tags=("diet", "food"),
        stands=True,
        unless=f"{NOT_A_THING}|^(?:{PREPOSITION}|until) |^(?:breakfast|lunch|dinner)$",
    ),
]

# These store nothing. Only what is known can say whether "I gave up X" is about a fact.
ENDINGS = [
    ending(
        f"(?:{AM}|{DID}started |{_BACK_TO} )(?:eating|drinking) {X}",
        needs=" again$| back to ",
        ends=("like:{x}=don't eat", "like:{x}=don't drink", "like:{x}=stopped"),
    ),
    ending(
        f"{WE}used to (?P<verb>live in|work at|work for|be|play|{_FEEL}) {X}",
        ends=(
            *("home={verb} {x}", "work:employer={verb} {x}"),
            *("diet:{x}", "plays:{x}", "like:{x}={verb}"),
        ),
    ),
    ending(
        f"{STOPPED}(?:playing |learning |studying )?{X}",
        many=True,
        unless=NOT_A_THING,
        ends=(
            *("plays:{x}=I play", "learning:{x}", "study={x}"),
            *("like:{x}=I love", "like:{x}=I like", "like:{x}=I enjoy"),
        ),
    ),
]

RULES = [*HEALTH, *FAMILY, *IDENTITY, *HOME, *WORK, *SKILLS, *TASTES, *ENDINGS]
