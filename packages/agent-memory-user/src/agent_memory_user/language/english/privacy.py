"""How English speaks of forgetting, and of secrets."""

from ..privacy import Part, PrivacyWords, RequestWords, SecretWords
from ..text import any_of

_PARTS = {
    Part.FORGET: "forget 4get unlearn unremember unsay unhear unsee unknow mind_forgetting unsave",
    Part.ERASE: "erase delete wipe purge scrub discard expunge redact unsend retract",
    Part.REMOVE: """remove clear drop strike scratch get_rid_of undo exclude omit dump bin ditch
        trash flush""",
    Part.ERASED: "forgot forgotten erased deleted wiped removed gone",
    Part.REMEMBER: "remember rember remembering memorise memorize retain retaining",
    Part.STORE: """save saving store storing keep keeping record recording log logging
        hold/hang_onto hold/hang_on_to note noting keep/make/take_a_record/note keep_track
        file_that/it/this_away""",
    Part.PUT: "put add write_down take leave commit file hold carry use",
    Part.KNOW: "know knowing have/hold_on/of",
    Part.STORED: "remembered saved stored recorded kept logged retained noted on_file",
    Part.MENTION: """mention mentioning bring/bringing/brought_up
        bring/brought_that/it/this/him/her_up talk_about""",
    Part.PRETEND: "pretend act_like act_as_if/though",
    Part.OFF_RECORD: """off_record off_the_record/books not_for/on_the_record between_us
        between_you/u_and_me/i between_me_and_you/u in_confidence to_yourself no_record_of
        no_saving/logging not_for_keeping/saving not_for_your_memory""",
    Part.PAUSE: "go/going_off_the_record go/going_incognito turn_memory_off turn_off_memory",
    Part.RESUME: "back_on_the_record start_remembering/saving/recording",
    Part.I: "i im ive id we weve",
    Part.YOU: "you u ya youve youd youll",
    Part.PLEASE: "please pls plz kindly lets can/could_we make_sure go_ahead_and promise ensure",
    Part.MAY: "can could would will should must may be need needs have_to ever possible",
    Part.WANT: """want wanna like prefer rather hope wish ask request appreciate love_it
        great_if grateful glad trust consent""",
    Part.NOT: """not dont never stop no_need/longer shouldnt mustnt neednt none nothing out_of
        avoid without off""",
    Part.CANNOT: "cant cannot wont wouldnt didnt doesnt wasnt isnt havent",
    Part.NO_ORDER: "how why do/did/have_you/u was_told he she they told/asked_me",
    Part.THAT: "that those",
    Part.THIS: "this these",
    Part.IT: "it them one",
    Part.HIM: "him her his their",
    Part.THE: "the",
    Part.MY: "my our",
    Part.ME: "me myself",
    Part.ALL: "all any anything everything rest",
    Part.WHAT: "what whatever where who",
    Part.THING: """thing things stuff info information detail details part bit part/bit_about
        fact facts data something business situation figure amount contents""",
    Part.MESSAGE: "message messages msg comment",
    Part.CHAT: """chat conversation convo discussion
        this/our/whole/entire/current_talk/session/thread/call
        this/our/whole/entire/current_exchange""",
    Part.TODAY: "today tonight here so_far above",
    Part.LAST: "last previous prior",
    Part.NEXT: """next following follows below after_this tell/ask_you/u_something
        share/say/ask_something""",
    Part.GOING_TO: "going/about_to gonna ill before_i",
    Part.FROM_NOW: "from_now/here_on from_this_point going_forward",
    Part.SAID: """said say saying told tell telling shared share mentioned gave discussed
        discuss talked admit admitted confess confessed vent give provide""",
    Part.WROTE: "wrote write typed type sent send pasted paste asked",
    Part.HEARD: "heard hear saw see read happened existed",
    Part.ABOUT: """about regarding concerning re relating/related_to mention/mentions/trace_of
        reference/references_to info/information/notes/details/anything_on""",
    Part.FROM: "from in into on at under",
    Part.YOUR_MEMORY: """your/ur_memory/memories/records/notes/history/logs
        memory/memories_of/about that/this_memory""",
    Part.RECORD: "memory memories the_record my_profile/record your/ur_brain/mind/head/system",
    Part.AGAIN: "again anymore",
    Part.IS: "is was are stay stays remains",
    Part.PRIVATE: """private privately confidential personal sensitive secret embarrassing tmi
        overshared oops whoops wrong_chat/window mean_to meant_to/for shouldnt_have regret
        second_thought/thoughts take_that/it_back changed_my_mind incognito""",
    Part.MOVES_ON: "instead try make found fixed solved figured worked for_now question",
    Part.JOINS: "and but so because cause cuz since after afterwards once when until",
    Part.FILLER: """just now then actually oh ok okay k wait no sorry hey hi um hmm btw lol haha
        yeah yes yep well thanks thank_you thx ty too though tho anywhere really seriously maybe
        completely entirely permanently totally strictly whole entire current for_me/good ugh
        at_all future earlier before ago yesterday other_day nvm never_mind you_know_what
        by_the_way great perfect fine cool anyway honestly your ur up down long_term treat
        consider rn asap even omg get comes over sec a_second/moment or a an to of for if as
        with do have had also am very bother did next_time alright some right away""",
    Part.OTHER: "over/fine/ok/okay/cool/great/well/alright/perfect_between",
}
_KINDS = {
    "address|home address|location|city|live": "i live|i moved to|my address|my home",
    "name|real name|full name|first name": "my name|my real name|call me|i'm called",
    "age|old": "years old|my age|i turned",
    "birthday|date of birth": "my birthday|i was born|date of birth",
    "job|employer|workplace|work": "i work|my job|my employer",
    "salary|income|pay|earn": "my salary|my income|i earn|i make|get paid",
    "email address": "my email|my e-mail",
    "allergy|allergies": "allergic|allergy|allergies",
    "number|phone number": "my phone|my number|my mobile",
    "diagnosis|condition|illness|health|medical|confession": "",
}

_LOCKS = r"(?:door|gate|alarm|safe|garage|\w{0,4}lock\w{0,4}|keypad)"
_NAMES = any_of(rf"""
    (?<!1)(?:pass_?|pas)(?:w+[aeor]{{1,2}}d|wd?|code|phrase)s? pin_(?:code|number) psk
    pin(?=\?|_(?:on|for|to)_(?:the|my|your)) (?:paste|share|send)_(?:me_)?(?:the|your)_token
    (?:admin|your)_login maiden_name (?:unlocks?|protected|locked|encrypted|opens)_with
    keypad(?=_is)
    (?<![a-z])(?:p[s/]?wd?|logins|creds|credentials|cv[vc]2?|ssn|otp|iban|puk)
    login(?=(?:_is|:)_\S{{1,40}}_?[/,])
    (?<![a-z])(?:my|your|atm|card|bank|account|sim|digit|wi-?fi)_(?:pin|pass) requirepass
    (?:api|secret|private|access|licen[cs]e|ssh|product|recovery|encryption)[\W\x5f]?keys?
    (?:wi-?fi|aws|openai|windows)[\W\x5f]?keys?
    (?-i:[A-Z]\x5f(?:KEY|TOKEN|SECRET|PASS|PAT|AUTH)|AccountKey)(?==)
    (?:api|access|auth|bearer|refresh|session|bot|github|client|app)[\W\x5f]?(?:token|secret)s?
    (?:{_LOCKS}|entry|access|login|reset)_(?:codes?|combo|combination)
    (?:code|key|combo|combination)_(?:to|for)_(?:my|the|our)_(?:\w{{1,20}}_)?{_LOCKS}
    (?:verification|security|backup|recovery|2fa|digit|one.time|auth\w{{0,12}})_codes?
    (?:seed|recovery)_(?:phrase|words) security_(?:answer|question(?=\?))
    digits_on_the_back session\x5f?id(?==)
    code_(?:did_)?(?:we|i|you|they)_(?:just_)?(?:sent|texted|emailed|received?|g[eo]t)
    code_(?:from|in)_(?:the|your|my)_(?:text|sms|e?mail|app|auth\w{{0,9}})
    (?:texted_me|(?:the|my)_code(?:_is)?)(?=_\d{{3}}_?\d{{3}}\b)
    (?:text|sms|texted|sent|got|received)(?:_(?:me|with|an?|the|this)){{0,3}}_code
    (?:card|visa|amex|cc)(?=\D{{0,12}}\d{{4}}[\x20-]?\d{{4}}) social_security(?:_number|_no)?
    (?:card|account|passport|routing|national_insurance)_(?:number|no)""")
# Programmers speak of secrets all day, and give none away: "add password hashing".
_AS_A_TOPIC = any_of(r"""
    hash manager polic field validat strength rule requirement storage protect rotat expir
    length input generat reset_(?:e?mail|link|flow|page)""")
_SECRET_CUES = """
    pass pasw pw psw cred cvv cvc ssn otp iban pin key token secret code combination phrase
    recovery security card account routing log bearer comb digits visa amex session user admin
    root sign lock maiden texted insurance psk puk
    protected opens cc p/w wifi wi-fi crypt _pat _auth"""
_LABELS = any_of(r"""
    order commit isbn ticket invoice tracking error status version port line issue id user(?:name)?
    model serial flight room phone zip ref(?:erence)? case sha\d* md5 hash checksum since in
    on at for from via windows timestamp imei""")
_ORDINARY = any_of(r"""
    \w+(?:ed|ing|less|[ai]ble|ly|[ae]nt|ary|ive|ous|where|tion)
    wrong right correct incorrect invalid valid weak strong long
    short bad good fine safe secure insecure empty blank null none true false str string gone
    lost old new different same simple easy hard case-sensitive optional mandatory secret
    private stolen slow broken forgotten hidden unknown there here it this that what yes yeah
    yep no nope not ok okay sure thanks why sorry help done idk dunno later maybe
    hi hello wait never""")

_SECRETS = SecretWords(
    cues=_SECRET_CUES.split(),
    names=rf"{_NAMES}(?![a-z])(?![ _-]?{_AS_A_TOPIC})",
    weak_names="(?<![a-z])(?<!page.)(?<!next.)(?:pin|token|secret|pass|login|bearer|my key"
    r"|(?:lock|wi-?fi)(?= is (?!\d+[a-z]{1,3}\b))|key(?=(?: is|:)? [a-z\d.]{10}))(?![a-z])",
    hints=r"\b(?:log ?(?:in|on)|sign ?in|admin|root|user ?name|account|(?:un)?lock)",
    giveaways=rf"(?:passphrase(?: \w+){{0,4}}|security question.{{0,60}}answer|maiden name)"
    rf"(?: is|:) (?!{_ORDINARY}\b|in |on |an? |too )"
    r"|app password\W{0,2}(?:is )?(?:[a-z]{4} ){3}[a-z]{4}\b",
    links=r"(?:(?: (?:for|to|on|at|of)(?: [\w'.-]{1,30}){1,4}?)?(?: is| was| are|'s)"
    "(?: now| still)?| -) ",
    ordinary=_ORDINARY,
    ends=r" (?:and|but|btw|lol|exp|if|please|pls|so|for|ok|can|i|is|do|how|what|tell)\b",
    joins=" (?:and|but) ",
    labels=rf"\b{_LABELS}(?: (?:number|no|code|id))?(?: is| was)?",
    announces=r"\b(?:what(?:'?s| is| was| are)|enter|provide|type|give|send|tell me|confirm|paste"
    "|choose|pick|read me|need"
    r"|here(?:'?s| is| are)|this is|remember|save|below|is$)\b",
)

PRIVACY = PrivacyWords(
    RequestWords(_PARTS, _KINDS, endings=("t", "cy", "ic", "tic", "es", "y", "ism", "ion", "ed")),
    _SECRETS,
    framing=r"\b(?:user|live|like|love|enjoy|prefer|hate|dislike|work|name|call(?:ed)?|favou?rite"
    r"|old|year|keep|always|never|not?|now|allergic|im|ive|got|get)s?\b",
    personal=r"\b(?:i|im|my|me|you|your|we|our)\b",
    refers_back=r"\b(?:he|she|him|his|hers?|they|them|their)\b|^it\b",
)
