"""How English speaks of forgetting, and of secrets."""

from ..privacy import PrivacyWords, Reach, RequestWords, SecretWords
from ..text import any_of

_YOU, _YOUR = "(?:you|u|ya)", "(?:your|ur)"
_POLITE = any_of(rf"""
    ple?a?se? plz kindly (?:can|could|would|will)_(?:{_YOU}|we)(?:_mind)?
    i(?:_want|_need|(?:'?d|_would)_(?:like|prefer|rather))_{_YOU}(?:_to)?
    (?:(?:i|it)(?:'?d|_would)|would_it_be)_(?:\w+_){{1,2}}if_{_YOU}(?:_[cw]ould)?
    i_(?:hope|wish|ask_that)_{_YOU}(?:_can|_could|_would|_will|'ll)? is_it_possible_to""")
_PADDING = any_of(rf"""
    just now and but so also then actually oh ok(?:ay)? wait no sorry hey oops um+ hmm+ btw lol
    yeah well thanks? thank_you thx ty too though tho again anywhere ever really seriously maybe
    completely entirely permanently totally for_(?:me|good) right_(?:now|away) at_all let'?s
    {_YOU}_(?:can|should|must|may|need_to|have_to) make_sure_(?:to|{_YOU}) go_ahead_and try_to
    (?:for|in)_(?:the_)?future going_forward earlier ugh anymore""")
_FILLERS = f"(?:{_POLITE}|{_PADDING})"
# An order opens its clause. "I forget that" and "don't forget that" are no orders.
_OPENS = (
    rf"(?:^\W{{0,3}}|[,;(—–] ?| - |\.\. ?|\b(?={_POLITE} )|\b(?:but|btw|(?:ignore|disregard) and) "
)
# Careless typing runs on: "i have asthma dont remember that".
_OPENS += r"|(?<!\bi )(?<!we )(?<!ey )(?<!u )(?<!ly )(?<!st )(?<!ll )(?<!en )(?<!le )(?<!so )\b"
_OPENS += r"(?=don'?t \w+ (?:that|this|it)\W*$))"
_OPENS += rf"(?:{_FILLERS},? ){{0,6}}"
_REASON = any_of("""
    and but because cause cuz since as_it it'?s that'?s i_(?:shouldn|don|didn)'?t after once if""")
_ENDS = rf"(?= ?(?:[,;:.!?()—–]|$)| - | {_REASON}\b)"
_WHAT = f"(?P<what>[^,;:.!?()—–]{{0,120}}?){_ENDS}"
_CLOSES = f"(?: {_FILLERS}){{0,3}}{_ENDS}"
# "Forget it" and "forget that, let's …" drop a plan, and take nothing back.
_MOVES_ON = r"(?! (?:about )?(?:that|this|it|my \w+),? (?:let'?s|i'?ll|instead|just|use|make|try"
_MOVES_ON += r"|i (?:found|got|fixed|solved|figured|worked))\b)"
_MOVES_ON += r"(?!(?<!please forget)(?<!pl[sz] forget) (?:about )?it\b(?!,? pl))"
_REFUSES = any_of(rf"""
    (?:don'?t|do_not|never)(?:_ever)? (?:(?<=u_)|(?<=ld_))(?:not|didn'?t|won'?t) no_need_to stop
    i_(?:don'?t|do_not|no_longer)_(?:want|need)_{_YOU}(?:_to)?
    {_YOU}_(?:don'?t_(?:need|have)_to|shouldn'?t|mustn'?t)""")
_REMEMBER = "(?:rem+em?m?b?er|memori[sz]e?)(?:ing)?"
_STORE = "(?:save?|store?|record|retain|log|(?:keep|make) a (?:record|note) of)(?:ing)?"
_KEEP = f"(?:{_REMEMBER}|{_STORE})"
_SAID = "(?:said|say|wrote|write|typed?|told|tell|shared?|mention(?:ed)?|sent|asked|discussed"
_SAID += f"|talked about|gave)(?: (?:to |with )?{_YOU})?"
_I = "(?:i|we)(?:'?ve| have)?(?: just| ever)?"
_PRIVATELY = any_of("""
    off[_-]the[_-]record not_for_the_record
    (?:just_|strictly_)?between_(?:us|(?:you|u)_and_(?:me|i))""")
_KEPT = "(?:remembered|saved|stored|recorded|kept|logged)"
_SAVED = f"be {_KEPT}"
_SOME = r"[\w' ]{1,60}?"

_ORDERS = [
    r"(?:f[or]{2}get|(?<=mind )forgetting|un(?:learn|remember|say|hear|send))"
    r"(?:(?= \w)|(?<=please forget)\b)"
    f"{_MOVES_ON}(?: about)? ?{_WHAT}",
    # With nothing after it, the object is no plan that gives way to another.
    rf"(?P<what>(?:forget about|(?<=please )forget) (?!it\b){_SOME})(?<!for now)\W*$",
    f"{_REFUSES} {_REMEMBER} {_WHAT}",
    rf"(?:erase|{_REFUSES} {_STORE}) (?!my\b){_WHAT}",
    f"(?:delete|wipe|{_REFUSES} (?:keep|hold on ?to|note|write down))"
    f" (?P<what>that|this|(?<!delete )it)(?: down)?{_CLOSES}",
    f"{_REFUSES} (?:mention|bring up|talk about) (?P<what>{_SOME}) (?:ever )?(?:again|anymore)",
    f"{_REFUSES} bring (?P<what>{_SOME}) up (?:ever )?(?:again|anymore)",
    f"i (?:don'?t|do not) want (?P<what>that|this|it) (?:to )?(?:be )?{_KEPT}{_CLOSES}",
    f"(?:pretend|act like|act as if) (?:that )?(?:i|{_YOU}) (?:never|didn'?t)"
    f" (?:{_SAID}|heard?|read|saw|see) {_WHAT}",
    f"{_YOU} (?:never heard|didn'?t hear) {_WHAT}",
    f"pretend (?P<what>{_SOME}) (?:never happened|was never said)",
    rf"keep (?P<what>{_SOME}) (?:private|confidential|to yourself|out of {_YOUR} \w+){_CLOSES}",
    f"(?:(?:keep|treat|consider) )?(?P<what>(?!i ){_SOME})(?:'?s| is| was| stays?| are| as)?"
    f" (?:all |strictly )?{_PRIVATELY}{_CLOSES}",
    f"(?P<what>this is )?(?:strictly )?{_PRIVATELY}"
    rf"(?:{_CLOSES}|(?= (?:i|i'?m|my|here)\b))",
    f"{_PRIVATELY} for {_WHAT}",
    f"(?P<what>(?:{_SOME})?) ?(?:should ?n[o']?t|must not|(?:is )?not to) {_SAVED}{_CLOSES}",
    f"(?P<what>no(?:thing|ne of) {_SOME}) should {_SAVED}",
    f"(?:i(?:'?d like| want) )?(?P<what>(?!i ){_SOME})(?: (?:to|should) be)? forgotten{_CLOSES}",
    f"(?P<what>from (?:now|here) on),? (?:please )?{_REFUSES} {_KEEP} (?:anything|what)",
    f"(?P<what>{_SOME}) is (?:private|confidential),? (?:so |please )*{_REFUSES} {_KEEP}",
]
_WEAK_ORDERS = [
    "(?:delete|remove|erase|wipe|clear|purge|drop|scrub|strike|take|get rid of"
    f"|{_REFUSES} (?:{_STORE}|keep|put|add|write|note|hold on to)) {_WHAT}"
]
_MEMORY = f"(?:from|in|into|to|out of|off) (?:(?:{_YOUR} |the )?(?:long.term )?memor(?:y|ies)"
_MEMORY += f"|{_YOUR} (?:records?|notes|history|logs?)|the record)"

_PART = "(?: (?:last )?(?:info|information|fact|detail|part|bit|memory|message|msg|one|thing)s?)?"
_ALL = "(?:(?:all|any|none)(?: of)? )?"
_ANYTHING = "(?:what(?:ever)?|everything|anything|nothing|all|(?:the )?(?:stuff|things?|part|bit))"
_THAT = f"{_ALL}(?:that|it|those|the above){_PART}|(?:that )?{_I} {_SAID} (?:that|it|this|anything)"
_THAT += f"|what {_I} {_SAID}(?: earlier| before| above)?"
_THIS = f"{_ALL}(?:this|these){_PART}|this is|"
_LAST = "(?:my|the|that) (?:last|previous|prior) (?:message|msg)"
_FOLLOWING = f"the following{_PART}|what follows|this is|(?:can i |let me |i'?ll ){_SAID} something"
_CHAT = f"(?:{_ANYTHING} (?:{_I} {_SAID} )?(?:in|from|of|about) |{_ALL})(?:this|our|the|today'?s)"
_CHAT += " (?:whole |entire |current )?(?:chat|conversation|convo|session|thread|discussion|talk)"
_CHAT += f"|{_ANYTHING} (?:{_I} {_SAID} )?(?:here|today)|(?:any|none) of this"
# These name what was just told, in other words than it was told in.
_VAGUE = r"(?:about )?(?:my|that|this) (?:\w+ )?" + any_of(r"""
    diagnosis condition illness secret confession situation
    (?:health|medical|personal|private)(?:_\w+)?""")

_KINDS = {
    "my (?:home )?(?:address|location|city)|where i live": "i live|i moved to|my address|my home",
    "my (?:real |full |first )?name|who i am": "my name|my real name|call me|i'm called",
    "my age|how old i am": "years old|my age|i turned",
    "my (?:birthday|date of birth)": "my birthday|i was born|date of birth",
    "my (?:job|employer|work(?:place)?)|where i work": "i work|my job|my employer",
    "my (?:salary|income|pay)|(?:what|how much) i (?:earn|make)": "my salary|my income|i earn",
    r"my allerg\w+": "allergic|allergy|allergies",
    "my (?:phone )?number": "my phone|my number|my mobile",
}
_REQUEST_CUES = """
    forg froget unl uns unh erase reme memor sav stor record retain log never didn between yourself
    again anymore keep kept delete remove wipe clear purge drop scrub strike rid notes
    history pretend hold note down"""

_REQUESTS = RequestWords(
    cues=_REQUEST_CUES.split(),
    opens=_OPENS,
    orders=_ORDERS,
    weak_orders=_WEAK_ORDERS,
    memory=_MEMORY,
    speech=rf"\b(?:{_I} (?:said|told|shared|mentioned)|{_YOU} (?:know|remember|have|saved|stored)"
    f"|{_YOUR} memor(?:y|ies)(?: of| about|$)|memor(?:y|ies) (?:of|about)|mentions? of"
    f"|the fact|about m[ey]\\b)"
    f"|^(?:{_CHAT}|{_VAGUE}|{_LAST}|my next message|(?:that|this) memory"
    f"|what i just {_SAID}|that (?:i|my) .*"
    f"|{'|'.join(_KINDS)})$",
    fillers=rf"\b{_FILLERS}\b",
    reaches={
        Reach.BEFORE: f"{_THAT}|{_VAGUE}",
        Reach.AROUND: f"{_THIS}|{_FOLLOWING}",
        Reach.LAST: f"{_THAT}|{_THIS}|{_VAGUE}|{_LAST}"
        "|(?:my|the) (?:last|previous) (?:part|bit|sentence|comment|thing.*)",
        Reach.NEXT: f"{_FOLLOWING}|(?:my|the|this) next (?:message|msg|part|bit|thing).*"
        f"|{_ANYTHING} i(?:'?m| am) (?:about to|going to|gonna) .*|{_ANYTHING} i {_SAID} next",
        Reach.SO_FAR: f"{_CHAT}|(?:everything|all) (?:{_I} {_SAID}(?: so far)?|so far|above)",
        Reach.FROM_NOW: f"{_CHAT}|(?:{_ANYTHING} )?(?:i {_SAID} )?from (?:now|here) on"
        rf"|anything(?: else| i (?:say|tell {_YOU}))?|the rest of (?:this|the|our) \w+|go(?:ing)?",
        Reach.EVERYTHING: f"{_ALL}{_YOUR} memor(?:y|ies)(?: (?:of|about) me)?"
        rf"|{_ANYTHING} (?:{_YOU} (?:\w+ ){{1,2}}|{_I} {_SAID} )?about (?:me|myself)",
    },
    subjects=[
        rf"(?:{_ANYTHING}|{_ALL}(?:{_YOUR} |the |any )?(?:memor(?:y|ies)|info\w*|details|mention))"
        rf"(?: that)?(?: {_I} {_SAID}| {_YOU}(?: \w+){{1,2}})?"
        " (?:about|of|on|regarding|re) (?P<subject>.+)",
        f"(?:(?:the fact )?that )?{_I} {_SAID}(?: about| that)? (?P<subject>.+)",
        "(?:(?:the fact )?that |about )?"
        r"(?P<subject>(?:my|our|i|i'?m|(?:where|who|what|how \w+) i) .+)",
        "forget (?:about )?(?P<subject>.+)",
    ],
    kinds=_KINDS,
    asides=rf"\b(?:{_FILLERS}|never ?mind|nvm|on second thoughts?|{_YOU} know what"
    "|(?:(?:that|it|this)(?:'?s| is| was)|i (?:shouldn'?t|should not|didn'?t mean|regret)"
    r"|i changed my|i take (?:that|it) back"
    r"|i (?:said|shared) too)\b[^,;.!?]{0,60}"
    r"|(?:don'?t )?\w{1,12} (?:that|it|this|anyone)(?= ?(?:[,;.!]|$|and\b)))\b",
    resumes=f"(?:we'?re |we are )?back on the record|(?:start )?{_KEEP} (?:things )?again",
)

_NAMES = any_of(r"""
    (?<!1)(?:pass_?|pas)(?:w[or]{1,2}d|wd|code|phrase)s? pin_(?:code|number)
    (?<![a-z])(?:ps?wd?|logins|creds|credentials|cv[vc]2?|ssn|otp|iban)
    login(?=_is_\S{1,40}_?[/,])
    (?<![a-z])(?:my|your|atm|card|bank|sim|digit|wi-?fi)_(?:pin|pass)
    (?:api|secret|private|access|licen[cs]e|ssh|product|recovery|encryption)[\W\x5f]?keys?
    (?:wi-?fi|aws|openai)[\W\x5f]?keys? (?-i:[A-Z]\x5f(?:KEY|TOKEN|SECRET|PASS))(?==)
    (?:api|access|auth|bearer|refresh|session|bot|github|client)[\W\x5f]?(?:token|secret)s?
    (?:door|gate|alarm|safe|lock|entry|garage|access|login|reset)_(?:codes?|combination)
    (?:verification|security|backup|recovery|2fa|digit|one.time|auth\w{0,12})_codes?
    (?:code|combination)_(?:to|for)_(?:my|the|our)_(?:\w+_)?(?:door|gate|safe|lock\w*|alarm)
    (?:seed|recovery)_(?:phrase|words) security_answer
    code_(?:we|i|you|they)_(?:just_)?(?:sent|texted|emailed)
    social_security(?:_number|_no)?
    (?:card|account|passport|routing)_(?:number|no)""")
# Programmers speak of secrets all day, and give none away: "add password hashing".
_AS_A_TOPIC = any_of(r"""
    hash manager polic field validat strength rule requirement storage protect rotat expir
    length input generat reset_(?:e?mail|link|flow|page)""")
_SECRET_CUES = """
    pass pasw pw psw cred cvv cvc ssn otp iban pin key token secret code combination phrase
    recovery security card account routing login bearer"""
_LABELS = any_of(r"""
    order commit isbn ticket invoice tracking error status version port line issue id user(?:name)?
    model serial flight room phone zip ref(?:erence)? case sha\d* md5 hash checksum since in
    on at for from via windows timestamp imei""")

_SECRETS = SecretWords(
    cues=_SECRET_CUES.split(),
    names=rf"{_NAMES}(?![a-z])(?![ _-]?{_AS_A_TOPIC})",
    weak_names="(?<![a-z])(?<!page.)(?<!next.)(?:pin|token|secret|pass|login|bearer|my key)"
    "(?![a-z])",
    links=r"(?:(?: (?:for|to|on|at|of)(?: [\w'.-]{1,30}){1,4}?)?(?: is| was| are|'s)"
    "(?: now| still)?| -) ",
    ordinary=any_of(r"""
        \w+(?:ed|ing|less|able|ly) wrong right correct incorrect invalid valid weak strong long
        short bad good fine safe secure insecure empty blank null none true false str string gone
        lost old new different same simple easy hard case-sensitive optional mandatory secret
        private stolen slow broken forgotten hidden unknown there here it this that what yes yeah
        yep no nope not ok okay sure thanks why sorry help done idk dunno later maybe
        hi hello wait never"""),
    ends=r" (?:and|but|btw|lol|if|please|pls|so|for|ok|can|i|is|do|how|what|tell)\b",
    joins=" (?:and|but) ",
    labels=rf"\b{_LABELS}(?: (?:number|no|code|id))?(?: is| was)?",
    announces=r"\b(?:what(?:'?s| is| was| are)|enter|provide|type|give|send|tell me|confirm|paste"
    "|need"
    r"|here(?:'?s| is| are)|this is|remember|save|below)\b",
)

PRIVACY = PrivacyWords(
    _REQUESTS,
    _SECRETS,
    framing=r"\b(?:user|live|like|love|enjoy|prefer|hate|dislike|work|name|call(?:ed)?|favou?rite"
    r"|old|year|keep|always|never|not?|now|allergic|im|ive|got|get)s?\b",
    personal=r"\b(?:i|im|my|me|you|your|we|our)\b",
    refers_back=r"\b(?:he|she|him|his|hers?|they|them|their)\b|^it\b",
)
