"""Classes of English words, each as a pattern."""

from ..text import any_of

NUMBER = any_of(r"\d{1,2} two three four five six seven eight nine ten one")
MONTH = any_of("jan feb mar apr may jun jul aug sep oct nov dec") + r"[a-z]{0,6}\.?"

JOB = any_of(r"""
    accountant actor actress actuary administrator advis[eo]r analyst animator architect artist
    attorney auditor baker banker barber barista bartender bookkeeper builder butcher carer
    carpenter cashier ceo cfo chef chemist cleaner clerk coach consultant contractor coordinator
    copywriter counsell?or cto dentist designer dev developer director doctor economist editor
    engineer entrepreneur farmer firefighter florist (?:co-?)?founder freelancer hairdresser
    illustrator instructor intern interpreter journalist lawyer lecturer librarian manager mechanic
    midwife nanny nurse officer paralegal paramedic pharmacist physicist physio pilot plumber
    postdoc professor programmer psychiatrist realtor receptionist recruiter researcher scientist
    secretary soldier solicitor student surgeon teacher technician tester translator tutor vet
    veterinarian waiter waitress welder writer \w+ologist \w*therapist \w+[it]cian \w+grapher
    (?:bus|truck|taxi|train|delivery|lorry)_driver (?:social|factory|construction|care)_worker""")
WORKPLACE = any_of("""
    agency bakery bank bar caf[eé] clinic company council factory firm hospital hotel lab library
    nonprofit restaurant school shop startup store studio university warehouse""")
SUBJECT = any_of("""
    accounting architecture art biology business chemistry design economics education engineering
    finance geography history law linguistics literature marketing math(?:s|ematics)? medicine music
    nursing philosophy physics politics psychology science sociology statistics""")
SOFTWARE = any_of(r"""
    chrome confluence discord emacs excel figma github gmail google_\w+ jira jupyter linux
    notion obsidian outlook photoshop powerpoint python salesforce sheets slack sql teams vim
    vs_?code word zoom""")
LANGUAGE = any_of("""
    arabic bengali cantonese catalan chinese czech danish dutch english farsi finnish french
    german greek hebrew hindi hungarian indonesian italian japanese korean latin malay mandarin
    norwegian persian polish portuguese punjabi romanian russian spanish swahili swedish
    tagalog tamil thai turkish ukrainian urdu vietnamese welsh""")
PASTIME = any_of("""
    badminton baseball basketball bass bridge cello chess clarinet cricket drums flute football
    golf guitar hockey piano poker rugby sax(?:ophone)? soccer squash tennis trumpet ukulele
    viola violin volleyball""")

PARTNER = any_of("wife husband partner spouse girlfriend boyfriend fianc[eé]e?")
RELATIVE = any_of("""
    (?:grand|step)?(?:kid|child(?:ren)?|son|daughter|mother|father)s? bab(?:y|ies) boys girls
    twins toddlers? brothers? sisters? siblings? nieces? nephews? mom mum dad""")
PET = any_of("""
    dogs? cats? pupp(?:y|ies) kittens? rabbits? hamsters? guinea_pigs? parrots? horses? tortoises?
    retrievers? labradors? beagles? poodles? terriers? collies? spaniels? greyhounds? pets?""")

MEATLESS = any_of("vegan vegetarian pesc[ae]tarian")
DIET = any_of(f"{MEATLESS} keto paleo halal kosher teetotal (?:gluten|dairy|sugar)[-_]free")
MEAT = any_of("(?:red_)?meat chicken beef pork steak bacon")
CONDITION = any_of("""
    adhd ana?emia anxiety arthritis asthma autism co?eliac(?:_disease)? crohn'?s(?:_disease)?
    depression diabetes dyslexia eczema epilepsy fibromyalgia gout hay_?fever high_blood_pressure
    high_cholesterol hypertension hypothyroidism ibs insomnia lupus migraines ocd osteoporosis pcos
    psoriasis ptsd (?:acid_)?reflux sleep_apno?ea (?:heart|kidney|liver)_(?:disease|condition)""")
WITH_A_CONDITION = any_of("""
    ana?emic asthmatic autistic co?eliac colou?r[-_]?blind deaf (?:pre-?)?diabetic dyslexic
    epileptic hard_of_hearing pregnant""")

FUNCTION_WORD = any_of(r"""
    i me my mine we us our you u ya your ur yours he she him her his they them em their it its this
    that these those there here what which who whom whose when where why how if whether than because
    is are was were am be been being do does did have has had having can cannot could should would
    will might must not no never \w+n't \w+sel(?:f|ves) (?:any|every|some|no)(?:thing|one|body)
    (?:they|you)re (?:that|what|there|s?he)s""")
PREPOSITION = any_of("about after at before by for from in into like of off on out to up with")
CHATTER = any_of("""
    thanks thx please pls sorry ok okay yes yeah nope right lol haha honestly obviously though too
    also especially mostly mainly always really very so just again now then sure etc anyway""")

NOT_A_NAME = (
    rf"\b(?:{FUNCTION_WORD}|{PREPOSITION}|{CHATTER}|\w{{3,}}ing|\w{{4,}}ed|\w+day|"
    + any_of("""
        an? the back later tomorrow tonight asap soon anytime maybe whatever crazy stupid paranoid
        old(?:-fashioned)? wrong hard long short common unusual weird irrelevant private secret
        different cute sick ill fine""")
    + r")\b"
)
NOT_A_THING = (
    rf"\b(?:{FUNCTION_WORD}|{CHATTER})\b|^(?:\S+ ){{6}}|\b{PREPOSITION}$|(?-i:([a-z])\1\1)|'s\b"
    # These point at something in the conversation, or have left it out.
    + r"|\bthe (?-i:(?![A-Z]))|\b\w$|^(?:and|or|well)\b|^\w+day$|\b"
    + any_of("""
        an? another all any both each either neither much more most less some such other others
        enough ones? stuff things? ideas? options? versions? plans? drafts? answers? number above
        below better today tonight tomorrow yesterday""")
    + r"\b|^(?:to )?"
    + any_of("watch try mak us do go hav see get tak look help play think know hear say ask keep")
    + r"(?:e|ing)?$|^to (?:think|know|hear|see|say|ask|admit|bother)\b"
)
NOT_AN_ALLERGEN = (
    rf"\b(?:{FUNCTION_WORD}|{PREPOSITION}|{CHATTER})\b|^(?:an?|the|some|any)$|\b"
    + any_of(r"""
        things stuff meetings? \w+days? mornings? work people stupid\w* bullshit bs drama nonsense
        exercise commitment jargon buzzwords \w+work maths? deadlines idiots change talk bad""")
    + r"\b"
)
