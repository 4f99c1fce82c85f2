"""The ways in which people state a fact or a taste of their own in English.

The first rule that fits a clause is used, so the narrower ones come first.
"""

from functools import partial

from ..grammar import Rule, any_of
from .words import (
    BUSINESS,
    CONDITION,
    DIET,
    FUNCTION_WORD,
    GIVEN_NAME,
    JOB,
    LANGUAGE,
    MONTH,
    NATIONALITY,
    NOT_A_NAME,
    NOT_A_PLACE,
    NOT_A_THING,
    NOT_AN_ALLERGEN,
    NUMBER,
    PARTNER,
    PASTIME,
    PET,
    REGIMEN,
    RELATIVE,
    TECHNOLOGY,
    TRADE,
)

SPAN = r"(?:[\w.]+ ){1,4}?(?:years?|yrs|months?|weeks?|days|decades?)"
TAIL = (
    "(?: "
    + any_of(rf"""
    (?:right_|for_)?now rn atm today nowadays these_days currently lately recently anymore again too as_well
    a_lot (?:so|very|that)_much at_all myself here (?:full|part)[-_]time remotely in_general
    (?:last|this)_(?:week|month|quarter|year|spring|summer|autumn|fall|winter) yesterday at_the_moment
    in_(?:\d{{4}}|{MONTH}) since_\w+ for_(?:years|ages|work|a_living|fun|good|a_(?:new_)?job)
    by_(?:trade|profession) on_(?:the_)?weekends in_my_(?:free|spare)_time all_my_life my_(?:whole|entire)_life
    every_\w+ after_all with_a_passion""")
    + rf"| for {SPAN}| {SPAN} ago){{1,3}}"
)

ADVERB = any_of("""
    really also still currently now just recently finally actually absolutely totally definitely
    honestly generally usually mostly mainly always quite very super so pretty kinda kind_of much(?!_of)
    truly personally simply do(?=_(?:like|love|enjoy|have|live|work|eat)) strongly severely highly deathly mildly
    slightly extremely happily fully strictly already both especially particularly""")
ADVERBS = rf"(?:(?<=\bI )|(?<=\b(?:we|am|is) )|(?<=(?:'m|'t) )|(?<=(?:'ve|'re|not|are) )|(?<=(?:been|have|nger) ))(?:{ADVERB} )+"
ASIDES = [f"{ADVERBS}|{TAIL}$", ADVERBS]

AM = "(?:I'm|I am|I(?:'ve| have) been|I became) "
ARE = f"(?:{AM}|we(?:'re| are|'ve been| have been) )"
WE = "(?:I|we) "
HAVE = "(?:I|we)(?: have(?: got)?|'ve got| got| own| adopted) "
DONT = "I (?:don't|do not|no longer|never) "
NOT = "(?:not|no longer) "
X = "(?P<x>.+?)"
WORDS = rf"(?:(?!(?:{FUNCTION_WORD}|for|to|of|with|about|in|on|at)\b)[\w/+#.'-]+ )"
NAME = r"(?P<x>(?:(?:dr|mr|mrs|ms|prof)\.? )?[^\W\d][\w'-]*(?: [^\W\d][\w'-]*){0,2}?)"
PROPER = r"(?P<x>(?-i:[A-ZÀ-Þ][a-zß-ÿ][\w'-]*(?: [A-ZÀ-Þ][\w'-]+)?))"
PLACE = r"(?P<x>[^\s,]+(?: [^\s,]+){0,4}?(?:, (?-i:[A-Z])\w+(?: (?-i:[A-Z])\w+)?)?)"
COMPANY = r"(?: (?:with|near|for|to be) .+)?"
DWELLING = rf"an? {WORDS}{{0,3}}(?:town|village|city|suburb|apartment|flat|house|studio|condo|farm)"
ROLE = rf"(?P<x>{WORDS}{{0,4}}{JOB})"
AT_WORK = (
    r"(?: (?:working )?(?:at|for) (?P<employer>.+?)| (?:based|living) in (?P<place>.+?)"
    r"| (?:in|with|from|who|on|working|of|looking|trying|studying|building|speciali[sz]ing) .+)?"
)
DATE = rf"(?:on )?(?:the )?(?:{MONTH} (?:the )?\d|\d+\w* (?:of )?{MONTH}|\d+[-/.]\d|in {MONTH}).*"
NOT_AN_EMPLOYER = (
    rf"\b{FUNCTION_WORD}\b|^(?:\S+ ){{7}}|^(?:home|night|nights|free|money|hours|a living|a while"
    rf"|my|least|\d+|{SPAN})\b|\b(?:pace|speed|desk|times|team|moment|weekends?|hours?|minutes|days?|night)$"
)

named = partial(Rule, key="name", says="My name is {x}", tags=("name",), unless=NOT_A_NAME)
home = partial(Rule, key="home", says="I live in {x}", tags=("home",), unless=NOT_A_PLACE)
role = partial(Rule, key="work:role", tags=("work", "job"))
employer = partial(Rule, key="work:employer", tags=("work", "job"), unless=NOT_AN_EMPLOYER)
family = partial(Rule, tags=("family",))
diet = partial(Rule, key="diet:{x}", tags=("diet", "food"))
allergy = partial(Rule, key="allergy:{x}", tags=("allergy",), many=True, unless=NOT_AN_ALLERGEN)
taste = partial(Rule, key="like:{x}", category="preference", many=True, unless=NOT_A_THING)

IDENTITY = [
    named(
        rf"(?:my (?:first |full |real )?name is|(?:the )?name'?s|I (?:go by|prefer to be called)) {NAME}"
    ),
    named(
        rf"(?:(?:you can|you may|everyone|people|(?:my )?friends) )?calls? me {NAME}"
        rf"(?: from now on| instead)?",
    ),
    named(rf"(?:I'm|I am) (?:called )?{PROPER}"),
    named(rf"(?:I'm|I am|this is|it's) (?P<x>{GIVEN_NAME})"),
    named(rf"(?:I'm|I am) {PROPER} from (?P<place>.+)", also=("I'm from {place}",)),
    Rule(
        rf"(?:{AM}|I turned |my age is )[1-9]\d(?: ?(?:years? old|yrs?(?: old)?|y/?o))?(?: today)?",
        "age",
        tags=("age",),
    ),
    Rule(
        rf"{AM}an? (?P<age>[1-9]\d)[ -]?(?:years?[ -]old|yo) (?P<who>.+)",
        "age",
        "I'm {age} years old",
        tags=("age",),
        also=("I'm a {who}",),
    ),
    Rule(rf"my (?:birthday|bday|date of birth)(?: is|'s) {DATE}|I was born {DATE}", "birthday"),
    Rule(r"I was born in (?:19|20)\d\d", "birth-year", tags=("age",)),
    Rule(r"my pronouns are \w+/\w+|I use \w+/\w+ pronouns", "pronouns"),
    Rule(rf"{AM}(?:left|right)[ -]handed", "handedness"),
    Rule(rf"{AM}{NATIONALITY}", "nationality"),
    Rule(rf"{AM}(?:an? )?(?:muslim|catholic|jewish|hindu|buddhist|sikh|atheist)", "religion"),
    Rule(r"my time ?zone is \S+(?: time)?|I'm (?:in|on) (?:the )?\S+ time ?zone", "timezone"),
]

HOME = [
    Rule(
        rf"(?:{DONT}live in|I (?:left|moved (?:away from|out of))|{AM}{NOT}(?:living |based )?in) {X}",
        says="",
        ends=("home={x}", "work:employer={x}"),
        unless=NOT_A_PLACE,
    ),
    home(
        rf"(?:{WE}live|{ARE}living) (?:in|on) {DWELLING} (?:in|near|outside) {PLACE}",
        says="{clause}",
    ),
    Rule(
        rf"(?:{WE}live|{ARE}living) (?:(?:in|on) {DWELLING}|alone|with my .+)",
        "home:kind",
        tags=("home",),
    ),
    home(
        rf"(?:{WE}(?:live|reside|settled)|{ARE}(?:living|based|located)|(?:I|we)(?:'ve| have) lived"
        rf"|my home is|my (?:family|{PARTNER}) and I live) in {PLACE}{COMPANY}"
    ),
    home(rf"{WE}live (?:near|outside(?: of)?|close to|on) {PROPER}.*", says="{clause}"),
    home(
        rf"(?:I|we)(?:'ve| have)? (?:moved|relocated|emigrated) (?:back |over |here )?"
        rf"(?:from .+? )?to {PLACE}(?: from .+)?{COMPANY}"
    ),
    home(rf"(?:home is|my (?:home|current) city is) {PLACE}"),
    Rule(r"my (?:home )?address is \d.+", "home:address", tags=("home",)),
    Rule(
        rf"(?:{AM}(?:originally )?from|I come from|my hometown is|(?:I grew up|I was born"
        rf"|I(?: was|'m) born and raised) in) (?:{DWELLING} in )?{PLACE}(?: originally)?",
        "origin",
        tags=("hometown",),
        unless=NOT_A_PLACE,
    ),
]

WORK = [
    Rule(
        r"I (?:quit|lost|left) my job.*|I (?:got|was) (?:laid off|fired)|I resigned",
        says="",
        ends=("work:employer",),
    ),
    Rule(
        rf"(?:{DONT}work (?:at|for)|{AM}{NOT}(?:working )?(?:at|for|with)|I quit(?= (?-i:[A-Z]))) {X}",
        says="",
        ends=("work:employer={x}",),
        unless=NOT_AN_EMPLOYER,
    ),
    Rule(rf"{AM}{NOT}an? {ROLE}", says="", ends=("work:role={x}",)),
    role(
        rf"(?:{AM}|I )retired|{AM}(?:unemployed|between jobs|a retired .+)", ends=("work:employer",)
    ),
    role(rf"{AM}(?:self[ -]employed|an? stay[ -]at[ -]home \w+)|I freelance"),
    role(
        rf"(?:{AM}|(?:as|being) |(?:I work|{AM}working|I (?:got|started) a (?:new )?job) as "
        rf"|my (?:job|profession|occupation) is |I(?: got| was|'ve been) promoted to )"
        rf"(?P<article>an? |the |(?<=to )){ROLE}{AT_WORK}",
        says="I'm {article}{x}",
        also=("I work at {employer}", "I live in {place}"),
        unless=r"\b(?:former|ex|aspiring|future|wannabe|bad|terrible|awful|good|great|no|free)\b",
    ),
    role(rf"{ROLE} here", says="I'm a {x}", unless=r"^(?:an?|the|any|no|my)\b"),
    role(
        rf"(?:I work|{AM}working) as an? {WORDS}{{0,3}}\w+|I teach {WORDS}{{0,3}}\w+(?: (?:at|to|in) .+)?"
    ),
    Rule(
        rf"(?:I work|{AM}working) in (?:the )?{TRADE}(?: \w+)?(?: at (?P<employer>.+?))?",
        "work:field",
        tags=("work", "job"),
        also=("I work at {employer}",),
    ),
    Rule(
        r"I work (?:from home|remotely|nights|night shifts|the night shift)",
        "work:pattern",
        tags=("work",),
    ),
    employer(
        rf"(?:I work|{AM}(?:working|employed)|I(?:'ve| have) worked) (?:remotely )?(?:at|for|by) {X}(?: as (?P<job>an? .+))?",
        also=("I'm {job}",),
    ),
    employer(
        rf"(?:I work|{AM}working) in (?P<x>an? {WORDS}{{0,2}}(?:{BUSINESS}|hospital|school|bank|lab|factory|warehouse|library)|(?-i:[A-Z])\w+)"
    ),
    employer(
        rf"I (?:started|got|landed|took) (?:a (?:new )?job|work(?:ing)?) (?:at|with|for) {X}",
        says="I work at {x}",
    ),
    employer(rf"I joined {PROPER} as (?P<job>an? .+)", says="I work at {x}", also=("I'm {job}",)),
    employer(rf"my (?:employer is|new job is (?:at|with)) {X}", says="I work at {x}"),
    employer(
        rf"I(?:'ve| have) been (?:at|with) {PROPER} for (?:\S+ ){{1,2}}years",
        says="I work at {x}",
        unless=GIVEN_NAME,
    ),
    role(rf"I do {WORDS}{{0,2}}\w+ for (?:a living|work|an? {WORDS}{{0,2}}{BUSINESS})"),
    role(
        rf"{AM}in (?:my \w+ year (?:of|at) )?(?:(?:med|medical|law|grad|nursing|high) school|college|university|uni)"
    ),
    Rule(
        rf"{WE}(?:run|own) (?:an?|my own|our own) {WORDS}{{0,3}}(?P<x>{BUSINESS})(?: (?:in|that|with|called) .+)?",
        "work:business:{x}",
        tags=("work",),
    ),
    Rule(
        rf"(?:I (?:study|major in)|{AM}(?:studying|majoring in|doing (?:a|my) (?:phd|master'?s) in)|my major is) {X}",
        "study",
        tags=("study",),
        unless=rf"{NOT_A_THING}|^(?:for|with|in|hard|best|late|every)\b",
    ),
]

KIN = rf"(?:{RELATIVE}|{PET}|{PARTNER})"
FAMILY = [
    family(rf"(?:{AM}|{WE}got )(?:not )?(?:married|engaged)(?: (?:to|with) .+)?", "family:status"),
    family(
        rf"(?:{AM}|{WE}got )(?:single|divorced|widowed|separated|a widow(?:er)?)",
        "family:status",
        ends=("family:partner",),
    ),
    family(
        rf"my {PARTNER}(?:'s name is| is (?:called|named)) {NAME}",
        "family:partner",
        unless=NOT_A_NAME,
    ),
    family(
        rf"my (?P<kin>{PARTNER}),? (?:is )?{PROPER}(?: .+)?",
        "family:partner",
        "My {kin} is {x}",
        unless=NOT_A_NAME,
    ),
    family(
        rf"(?:my|our) {WORDS}?(?P<kin>{KIN})(?:'s name is|s?'? names are| (?:is|are) (?:called|named)) {X}",
        "family:{kin}:{x}",
        unless=NOT_A_NAME,
    ),
    family(
        rf"my (?P<kin>{KIN}),? (?:is )?{PROPER}(?: .+)?",
        "family:{kin}:{x}",
        "My {kin} is called {x}",
        unless=NOT_A_NAME,
    ),
    family(rf"my {WORDS}?{RELATIVE} (?:is|just turned) {NUMBER}(?: (?:years?|months?) old)?"),
    family(rf"(?:{HAVE}(?:an?|no|{NUMBER})|{DONT}have(?: any| an?)?) (?P<x>{KIN})", "family:{x}"),
    family(
        rf"{AM}an? (?:single |proud )?(?:mom|mum|dad|mother|father|parent)(?: (?:of|to) .+)?",
        "family:kid",
    ),
    family(
        rf"(?:{HAVE}|{WE}had (?=a baby))(?:an?|{NUMBER}) {WORDS}{{0,4}}(?:{KIN}|{NUMBER}[ -]year[ -]old)"
        rf"(?:,? (?:named|called|aged?s?|who|and|at home|under)\b.*)?|{HAVE}twins"
    ),
]

HEALTH = [
    allergy(rf"{AM}{NOT}allergic to {X}", tags=()),
    allergy(rf"(?:I (?:outgrew|grew out of)|I've outgrown) my {X} allergy", tags=()),
    allergy(rf"{DONT}have (?:an? |my )?{X} allergy", tags=()),
    allergy(rf"my {X} allergy (?:is gone|has gone(?: away)?|went away|cleared up)", tags=()),
    allergy(
        rf"I can (?:eat|have|drink) {X} (?:again|now)",
        says="",
        ends=("allergy:{x}", "avoid:{x}"),
        key=None,
    ),
    allergy(
        rf"(?:{AM}(?:allergic|intolerant) to|{HAVE}(?:an? )?{WORDS}?(?:allerg(?:y|ies)|intolerance) to|my allergies are) {X}"
    ),
    allergy(
        rf"(?:{HAVE}|I developed )(?:an? )?(?:(?:very|really|severe|serious|mild|bad|slight|life-threatening) )*{X} (?:allerg(?:y|ies)|intolerance)",
        unless=rf"{NOT_AN_ALLERGEN}|^(?:no|an?)\b",
    ),
    allergy(rf"{AM}(?:{NOT})?(?P<x>\w+)[ -]intolerant"),
    diet(rf"{AM}{NOT}(?:an? )?(?P<x>{DIET}|{REGIMEN})"),
    diet(
        rf"(?:{ARE}|I (?:went|turned) |as )(?:an? )?(?:strict )?(?P<x>{DIET})",
        ends=("diet:vegan", "diet:vegetarian", "diet:pescatarian"),
    ),
    diet(
        rf"(?:{ARE}(?:on |doing )?|{WE}(?:only )?(?:eat|keep|follow|went) (?:only )?)(?:an? |the )?(?P<x>{REGIMEN}|{DIET})(?: diet| food)?"
    ),
    diet(
        r"I (?:eat|started eating) meat",
        key="like:meat",
        ends=("diet:vegan", "diet:vegetarian", "diet:pescatarian"),
    ),
    diet(
        rf"I (?:can't|cannot|can not) (?:eat|drink|digest|have(?= (?:gluten|dairy|nuts|caffeine|sugar|alcohol))) {X}",
        key="avoid:{x}",
        many=True,
        unless=NOT_A_THING,
    ),
    Rule(
        rf"(?:{AM}(?:{NOT})?(?:an? )?|{HAVE}(?:an? )?|{DONT}have |I suffer from |I(?: was|'ve been| got) diagnosed with )"
        rf"(?:type [12] |mild |severe |chronic |\w+ (?:weeks|months) )?(?P<x>{CONDITION})(?: as a \w+| and .+)?",
        "health:{x}",
        tags=("health",),
    ),
]

SKILLS = [
    Rule(
        r"I (?:use|wear) (?:an? )?(?P<x>wheelchair|screen reader|hearing aids?|glasses)",
        "health:{x}",
    ),
    Rule(
        rf"{LANGUAGE} is(?:n't| not)? my (?:native|first|second|third) language", tags=("language",)
    ),
    Rule(
        rf"(?:I (?:can |only )?speak|{DONT}speak|{AM}fluent in) (?:fluent |some |a (?:little|bit of) )?(?P<x>{LANGUAGE}(?:(?:,|,? and|,? or) {LANGUAGE})*)(?: fluently)?",
        tags=("language",),
    ),
    Rule(
        rf"my (?:native language|first language|mother tongue) is {LANGUAGE}|{AM}a native {LANGUAGE} speaker",
        "native-language",
        tags=("language",),
    ),
    Rule(
        rf"(?:{AM}|I started )learning (?:to play )?(?:the )?(?P<x>{LANGUAGE}|{TECHNOLOGY}|{PASTIME})",
        "learning:{x}",
    ),
    Rule(
        rf"I play (?:the )?(?P<x>{PASTIME})(?: (?:and|in|on|with|twice|once) .+)?",
        "plays:{x}",
        tags=("hobby",),
    ),
    Rule(
        r"I (?:do|practi[cs]e|run|go) (?P<x>yoga|pilates|crossfit|karate|judo|meditation|marathons|triathlons)",
        "plays:{x}",
        tags=("hobby",),
    ),
    Rule(
        rf"I drive an? {X}",
        "car",
        tags=("car",),
        unless=rf"{NOT_A_THING}|bargain|^(?:bit|few|little)",
    ),
    Rule(
        rf"(?:I |{DONT})(?:use|(?:code|program|work) (?:in|with)) (?:an? )?(?P<x>{TECHNOLOGY}(?:(?:,|,? and) {TECHNOLOGY})*)(?: at work| daily)?",
        "uses:{x}",
        many=True,
    ),
]

LIKE = "(?:like|love|enjoy|adore|dig)"
TASTES = [
    Rule(
        rf"my (?:all[ -]time |absolute )?favou?rite (?!one|part|thing)(?P<kind>\w+(?: \w+){{0,3}}?) (?:is|are|has to be) {X}",
        "favorite:{kind}",
        category="preference",
        unless=rf"\b{FUNCTION_WORD}\b|^the \w+ one",
    ),
    Rule(
        rf"{X} (?:is|are) my (?:all[ -]time |absolute )?favou?rite (?P<kind>\w+(?: \w+)?)",
        "favorite:{kind}",
        category="preference",
        unless=NOT_A_THING,
    ),
    taste(
        rf"{X} (?:just |really )?(?:is|are)(?:n't| not)? my (?:thing|favou?rites?|cup of tea|passion|jam)"
    ),
    taste(
        rf"(?:my (?:main )?(?:hobby is|hobbies (?:are|include))) {X}",
        says="I enjoy {x}",
        tags=("hobby",),
    ),
    taste(
        rf"I prefer {X} (?:over|(?<!not )to|rather than|instead of) (?P<other>.+)",
        ends=("like:{other}=prefer",),
        many=False,
    ),
    taste(
        r"I prefer (?:the |an? )?\w+ (?P<x>seats?|mode|themes?|units|roast|flights)",
        key="prefer:{x}",
    ),
    taste(
        rf"(?:(?:I |{DONT})(?:{LIKE}|prefer|hate|dislike|detest|loathe|despise|care for)|I(?:'ve| have) (?:never )?(?:liked|loved|enjoyed|hated)) {X}"
    ),
    taste(rf"I (?:can't|cannot) (?:stand(?! up| for| on| in)|bear|get enough of) {X}"),
    taste(rf"I (?:stopped liking|started (?:liking|to like)) {X}"),
    taste(
        rf"{AM}(?:{NOT})?(?:(?:much of )?an? (?:big |huge |massive |great )?fan of|(?:big on|into|fond of"
        rf"|keen on|passionate about|obsessed with|crazy about)) {X}"
    ),
    taste(
        rf"{AM}(?:{NOT})?interested in {X}",
        unless=rf"{NOT_A_THING}|\b(?:an?|the|my|about|to)\b|^\w+ing ",
    ),
    taste(
        rf"{AM}(?:afraid|scared|terrified) of (?P<x>heights|flying|needles|the dark|spiders|snakes|{PET})"
    ),
    taste(rf"I(?:'ve| have) (?:gone off|grown to (?:like|love|hate)|lost interest in) {X}"),
    taste(
        rf"{AM}(?:{NOT})?(?:much of |more of )?an? (?:big |huge |massive |lifelong |total |die-?hard )?{X} (?:fan|lover|enthusiast|person|addict)",
        unless=rf"{NOT_A_THING}|^(?:big|huge|good|bad|nice|new|real|terrible|horrible|different|simple|busy|very)\b",
    ),
    taste(
        rf"(?:{DONT}(?:eat|drink)|I (?:stopped|quit|gave up) (?:eating|drinking)) {X}",
        tags=("diet", "food"),
        unless=rf"{NOT_A_THING}|^(?:enough|well|out|at|before|after|until|during|in|on)\b",
    ),
    taste(rf"(?:{DONT}|I (?:quit|stopped) )(?P<x>drink|smok)(?:e|ing)?", key="habit:{x}"),
]

RULES = [*HEALTH, *FAMILY, *IDENTITY, *WORK, *HOME, *SKILLS, *TASTES]
