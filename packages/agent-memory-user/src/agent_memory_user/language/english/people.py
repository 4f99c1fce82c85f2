"""English rules for who the user is, and who is close to them."""

from functools import partial

from ..grammar import Rule
from .phrases import AM, DONT, HAVE, NOT, PROPER, WE, WORD, X
from .words import GIVEN_NAME, MONTH, NATIONALITY, NOT_A_NAME, NUMBER, PARTNER, PET, RELATIVE

NAME = r"(?P<x>(?:(?:dr|mr|mrs|ms|prof)\.? )?[^\W\d][\w'-]*(?: [^\W\d][\w'-]*){0,2}?)"
NAME_IS = (
    "(?:my (?:first |full |real )?name is|(?:the )?name'?s|I (?:go by|prefer to be called)"
    "|(?:(?:you can|you may|everyone|(?:most )?people|(?:my )?friends) (?:just )?)?calls? me) "
)
HENCEFORTH = "(?: from now on| instead)?"
DATE = rf"(?:on )?(?:the )?(?:{MONTH} (?:the )?\d|\d+\w* (?:of )?{MONTH}|\d+[-/.]\d|in {MONTH}).*"
KIN = f"(?:{RELATIVE}|{PET}|{PARTNER})"
CALLED = "(?:'s name is|s?'? names are| (?:is|are) (?:called|named))"

named = partial(Rule, key="name", says="My name is {x}", tags=("name",), unless=NOT_A_NAME)
family = partial(Rule, tags=("family",), unless=NOT_A_NAME)

IDENTITY = [
    # With a capital, and announced as a name, even Will Baker is one.
    named(f"{NAME_IS}{PROPER}{HENCEFORTH}", unless=r"^(?:not|\w+day|asap|back|later)\b"),
    named(f"{NAME_IS}{NAME}{HENCEFORTH}"),
    named(f"(?:I'm|I am|this is) (?P<x>{GIVEN_NAME})", unless="(?!)"),
    named(f"(?P<x>{GIVEN_NAME}) here"),
    named(f"(?:I'm|I am) (?:called )?{PROPER}(?: from (?P<place>.+))?", also=("I'm from {place}",)),
    Rule(
        rf"(?:{AM}|I turned |my age is )[1-9]\d(?: ?(?:years? old|yrs?(?: old)?|y/?o))?",
        "age",
        tags=("age",),
    ),
    Rule(
        rf"{AM}an? (?P<age>[1-9]\d)[ -]?(?:years?[ -]old|yo) (?P<who>.+)",
        "age",
        says="I'm {age} years old",
        tags=("age",),
        also=("I'm a {who}",),
    ),
    Rule(r"I was born in (?:19|20)\d\d", "birth-year", tags=("age",)),
    Rule(f"my (?:birthday|bday|date of birth)(?: is|'s) {DATE}|I was born {DATE}", "birthday"),
    Rule(r"my pronouns are \w+/\w+|I use \w+/\w+ pronouns", "pronouns"),
    Rule(f"{AM}(?:left|right)[ -]handed", "handedness"),
    Rule(f"{AM}{NATIONALITY}", "nationality"),
    Rule(f"{AM}(?:an? )?(?:muslim|catholic|jewish|hindu|buddhist|sikh|atheist)", "religion"),
    Rule(r"my time ?zone is \S+(?: time)?|I'm (?:in|on) (?:the )?\S+ time ?zone", "timezone"),
]

FAMILY = [
    family(f"(?:{AM}|{WE}got )(?:{NOT})?(?:married(?: (?:to|with) .+)?|engaged)", "family:status"),
    family(
        f"(?:{AM}|{WE}got )(?:single|divorced|widowed|separated|a widow(?:er)?)",
        "family:status",
        ends=("family:partner",),
    ),
    Rule(
        f"I broke up with my {PARTNER}|my {PARTNER} and I (?:broke|split) up",
        says="",
        ends=("family:partner", "family:status=engaged"),
    ),
    family(f"my {PARTNER}{CALLED} {NAME}", "family:partner"),
    family(f"my {PARTNER} is {PROPER}", "family:partner"),
    family(f"my (?P<kin>{PARTNER}),? {PROPER}(?: .+)?", "family:partner", "My {kin} is {x}"),
    family(f"(?:my|our) {WORD}?(?P<kin>{KIN}){CALLED} {X}", "family:{kin}:{x}"),
    family(f"my (?P<kin>{KIN}) is {PROPER}", "family:{kin}:{x}"),
    family(f"my (?P<kin>{KIN}),? {PROPER}(?: .+)?", "family:{kin}:{x}", "My {kin} is called {x}"),
    family(f"my {WORD}?{RELATIVE} (?:is|turned) {NUMBER}(?: (?:years?|months?) old)?"),
    # A bare count has a key, so that three kids replace two. A child described has none.
    family(f"(?:{HAVE}(?:an?|no|{NUMBER})|{DONT}have(?: any| an?)?) (?P<x>{KIN})", "family:{x}"),
    family(
        f"{AM}an? (?:single |proud )?(?:mom|mum|dad|mother|father|parent)(?: (?:of|to) .+)?",
        "family:parent",
    ),
    family(
        f"(?:{HAVE}|{WE}had (?=a baby))(?:an?|{NUMBER}) {WORD}{{0,4}}"
        f"(?:{KIN}|{NUMBER}[ -]year[ -]old)"
        rf"(?:,? (?:named|called|aged?s?|who|and|at home|under)\b.*)?|{HAVE}twins"
    ),
]
