"""English rules for allergies, diet and health."""

from functools import partial

from ..grammar import Rule
from ..text import any_of
from .phrases import AM, ARE, DONT, HAVE, NOT, STOPPED, WE, WORD, X, listed
from .words import CONDITION, DIET, NOT_A_THING, NOT_AN_ALLERGEN, REGIMEN

SEVERITY = any_of(r"""
    very really severe serious mild bad slight life-threatening chronic type_[12]
    \w+_(?:weeks|months)""")
ALLERGY = "(?:allerg(?:y|ies)|intolerance)"
MEATLESS = ("diet:vegan", "diet:vegetarian", "diet:pescatarian")

allergy = partial(Rule, key="allergy:{x}", tags=("allergy",), many=True, unless=NOT_AN_ALLERGEN)
no_allergy = partial(allergy, tags=())
diet = partial(Rule, key="diet:{x}", tags=("diet", "food"))
condition = partial(Rule, key="health:{x}", tags=("health",), many=True)

HEALTH = [
    no_allergy(f"{AM}{NOT}allergic to {X}"),
    no_allergy(rf"{AM}{NOT}(?P<x>\w+)[ -]intolerant"),
    no_allergy(f"(?:I (?:outgrew|grew out of)|I've outgrown|{DONT}have) (?:an? |my ){X} {ALLERGY}"),
    no_allergy(f"my {X} {ALLERGY} (?:is gone|has gone(?: away)?|went away|cleared up)"),
    allergy(f"(?:{AM}(?:allergic|intolerant) to|{HAVE}(?:an? )?{WORD}?{ALLERGY} to) {X}"),
    allergy(
        f"my allergies are {X}", says="I'm allergic to {x}", needs="are (?!\\w+ing|so|bad|ter)"
    ),
    allergy(
        f"(?:{HAVE}|I developed )(?:an? )?(?:{SEVERITY} )*{X} {ALLERGY}",
        unless=rf"{NOT_AN_ALLERGEN}|^(?:no|an?|some|any)\b",
    ),
    allergy(rf"{AM}(?P<x>\w+)[ -]intolerant"),
    allergy(f"{X} gives? me (?:anaphylaxis|hives|an allergic reaction)"),
    diet(f"{AM}{NOT}(?:an? )?(?P<x>{DIET}|{REGIMEN})"),
    Rule(
        f"(?:{STOPPED}(?:being |eating |doing |on )?|{AM}(?:off|no longer on) )(?:an? |the |my )?"
        f"(?P<x>{DIET}|{REGIMEN})(?:ism| diet)?",
        says="",
        ends=("diet:{x}",),
    ),
    diet(f"(?:{ARE}|I (?:went|turned) |as )(?:an? )?(?:strict )?(?P<x>{DIET})", ends=MEATLESS),
    diet(
        f"(?:{ARE}(?:on |doing )?|{WE}(?:only )?(?:eat|keep|follow|went) (?:only )?)"
        f"(?:an? |the )?(?P<x>{REGIMEN}|{DIET})(?: diet| food)?"
    ),
    diet("I (?:eat|started eating) meat", key="like:meat", ends=MEATLESS),
    diet(
        "I (?:can't|cannot|can not) "
        f"(?:eat|drink|digest|have(?= (?:gluten|dairy|nuts|caffeine|sugar|alcohol))) {X}",
        key="avoid:{x}",
        many=True,
        unless=rf"{NOT_A_THING}|^(?:before|after|until|during|at|in|for)\b",
    ),
    Rule(f"I can (?:eat|have|drink) {X} again", says="", ends=("allergy:{x}", "avoid:{x}")),
    Rule(
        f"I(?:'ve| have)? (?:recovered from|got over|outgrew) (?:my )?(?P<x>{CONDITION})",
        says="",
        ends=("health:{x}",),
    ),
    Rule(f"my (?P<x>{CONDITION}) (?:is gone|are gone|went away)", says="", ends=("health:{x}",)),
    condition(
        f"(?:{AM}(?:{NOT})?|{HAVE}|{DONT}have |I suffer from |I(?: was|'ve been"
        f"| got) diagnosed with )"
        rf"(?:an? )?(?:{SEVERITY} )?{listed(CONDITION)}(?: as a \w+| in my \w+)?"
    ),
    condition("I (?:use|wear) (?:an? )?(?P<x>wheelchair|screen reader|hearing aids?|glasses)"),
]
