"""English rules for what the user likes, and what they can do."""

from functools import partial

from ..grammar import Rule
from ..lessons import PURSUITS
from ..text import any_of
from .phrases import AM, DONT, NOT, STOPPED, X, listed
from .words import FUNCTION_WORD, LANGUAGE, NOT_A_THING, PASTIME, PET, TECHNOLOGY

FAVORITE = "my (?:all[ -]time |absolute )?favou?rite (?!one|part|thing)"
FEEL = any_of("like love enjoy adore dig prefer hate dislike detest loathe despise care_for")
KEEN = any_of("""
    (?:much_of_)?an?_(?:big_|huge_|massive_|great_)?fan_of big_on into fond_of keen_on
    passionate_about obsessed_with crazy_about""")
GREAT = any_of("big huge massive lifelong total die-?hard")

# A liking and a dislike of one thing share a key, so that the later replaces the earlier.
taste = partial(Rule, key="like:{x}", category="preference", many=True, unless=NOT_A_THING)
favorite = partial(Rule, key="favorite:{kind}", category="preference")
hobby = partial(Rule, key="plays:{x}", tags=("hobby",), many=True)

SKILLS = [
    Rule(f"{LANGUAGE} is(?:n't| not)? my (?:native|first|second) language", tags=("language",)),
    Rule(
        f"(?:I (?:can |only )?speak|{DONT}speak|{AM}fluent in) "
        f"(?:fluent |some |a (?:little|bit of) )?{listed(LANGUAGE)}(?: fluently)?",
        "speaks:{x}",
        tags=("language",),
        many=True,
    ),
    Rule(
        f"my (?:native language|first language|mother tongue) is {LANGUAGE}"
        f"|{AM}a native {LANGUAGE} speaker",
        "native-language",
        tags=("language",),
    ),
    Rule(
        f"(?:{AM}|I started )learning (?:to play )?(?:the )?"
        + listed(f"(?:{LANGUAGE}|{TECHNOLOGY}|{PASTIME})"),
        "learning:{x}",
        many=True,
    ),
    Rule(f"I know {listed(TECHNOLOGY)}", "skill:{x}", many=True),
    Rule(f"{AM}(?:{NOT})?good at {X}", "skill:{x}", many=True, unless=NOT_A_THING),
    Rule(
        r"I (?P<x>run|swim|cycle|meditate|work out|go to the gym|drink (?:\w+ )?(?:tea|coffee))",
        "habit:{x}",
        needs=" every |weekends",
    ),
    hobby(f"(?:I |{DONT})play (?:the )?{listed(PASTIME)}(?: (?:in|on|with|twice|once) .+)?"),
    hobby("I (?:do|practi[cs]e|run) (?P<x>yoga|pilates|crossfit|karate|judo|marathons|triathlons)"),
    Rule(
        f"I drive an? {X}", "car", tags=("car",), unless=f"{NOT_A_THING}|bargain|^(?:bit|few|lit)"
    ),
    Rule(
        f"(?:I |{DONT})(?:use|(?:code|program|work) (?:in|with)) (?:an? )?{listed(TECHNOLOGY)}"
        "(?: at work| daily)?",
        "uses:{x}",
        many=True,
    ),
]

TASTES = [
    favorite(
        rf"{FAVORITE}(?P<kind>\w+(?: \w+){{0,3}}?) (?:is|are|has to be) {X}",
        unless=rf"\b{FUNCTION_WORD}\b|^the \w+ one|^(?-i:[a-z]{{3,}}ed|out|gone)\b",
    ),
    favorite(rf"{X} (?:is|are) {FAVORITE}(?P<kind>\w+(?: \w+)?)", unless=NOT_A_THING),
    taste(
        f"{X} (?:just |really )?(?:is|are)(?:n't| not)? "
        "my (?:thing|favou?rites?|cup of tea|passion|jam)"
    ),
    taste(
        f"my (?:main )?(?:hobby is|hobbies (?:are|include)) {X}",
        says="I enjoy {x}",
        tags=("hobby",),
    ),
    taste(
        f"I prefer {X} (?:over|to|rather than|instead of) (?P<other>.+)",
        ends=("like:{other}=prefer",),
        many=False,
    ),
    taste(r"I prefer (?:the |an? )?\w+ (?P<x>seats?|mode|themes?|roast|flights)", key="prefer:{x}"),
    taste(rf"I (?:like|love|enjoy) {X} (?:more|better) than \w+", many=False),
    taste(f"(?:I |{DONT}){FEEL} {X}", needs="^(?!.* myself$)"),
    taste(f"I(?:'ve| have) (?:never )?(?:liked|loved|enjoyed|hated) {X}", needs="always|never"),
    taste(f"I (?:can't|cannot) (?:stand(?! up| for| on| in)|bear|get enough of) {X}"),
    taste(f"I (?:stopped liking|started (?:liking|to like)) {X}"),
    taste(f"I(?:'ve| have) (?:gone off|grown to (?:like|love|hate)|lost interest in) {X}"),
    taste(f"{AM}(?:{NOT})?{KEEN} {X}"),
    taste(
        f"{AM}(?:{NOT})?interested in {X}", unless=rf"{NOT_A_THING}|\b(?:an?|the|my|to)\b|^\w+ing "
    ),
    taste(f"{AM}(?:afraid|scared|terrified) of (?P<x>heights|flying|needles|spiders|snakes|{PET})"),
    taste(
        f"{AM}(?:{NOT})?(?:much of |more of )?an? (?:{GREAT} )?{X} (?:fan|lover|enthusiast|addict)",
        unless=rf"{NOT_A_THING}|^{GREAT}$",
    ),
    taste(
        f"{AM}(?:{NOT})?(?:much of |more of )?an? (?:{GREAT} )?"
        "(?P<x>morning|night|cat|dog|tea|coffee|beach|people|outdoors) person"
    ),
    taste(rf"{AM}an? (?:avid|keen) (?P<x>(?:\w+ )?\w+)"),
    taste(
        f"(?:{DONT}(?:eat|drink)|I (?:stopped|quit|gave up) (?:eating|drinking)) {X}",
        tags=("diet", "food"),
        unless=rf"{NOT_A_THING}|^(?:enough|well|out|at|before|after|until|during|in|on)\b",
    ),
    taste(f"(?:{DONT}|{STOPPED})(?P<x>drink|smok)(?:e|ing)?", key="habit:{x}"),
    Rule("I(?:'ve| have)? sold my (?:car|(?P<x>.+))", says="", ends=("car={x}",)),
    # Last, and storing nothing: only what is known can say whether "I gave up X" is about a fact.
    Rule(
        f"(?:{STOPPED}|I no longer |{DONT}(?=play|do|use|study|go))"
        f"(?:(?:do|us|study|learn|play|practi[cs]|go)(?:e|ing)? (?:to )?)?{X}",
        says="",
        many=True,
        unless=rf"\b{FUNCTION_WORD}\b|^(?:at|by|in|on|for|to)\b",
        needs="^(?!I (?:don't|do not|never))|anymore",
        ends=(*(f"{kind}{{x}}" for kind in PURSUITS), "study={x}"),
    ),
]
