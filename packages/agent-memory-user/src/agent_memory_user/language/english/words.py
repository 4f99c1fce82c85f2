"""English word classes, each as a pattern."""

from ..text import any_of

NUMBER = any_of(r"\d{1,2} one two three four five six seven eight nine ten twin")
MONTH = any_of("jan feb mar apr may jun jul aug sep oct nov dec") + r"[a-z]{0,6}\.?"

JOB = any_of(r"""
    accountant actor actress actuary administrator advis[eo]r agent analyst animator apprentice
    architect artist assistant associate athlete attendant attorney auditor author baker banker
    barber barista barrister bartender bookkeeper broker builder butcher caregiver carer
    carpenter cashier ceo cfo chef chemist cleaner clerk coach coder composer consultant
    contractor controller coordinator cop copywriter counsell?or courier cto curator dba
    dentist designer detective dev developer diplomat director dj doctor economist editor
    educator employee engineer entrepreneur executive farmer filmmaker firefighter fisherman
    florist (?:co-?)?founder freelancer freshman gardener gp grad graduate guard guide
    hairdresser homemaker housewife hygienist illustrator inspector instructor intern
    interpreter investor janitor journalist judge lawyer lead lecturer librarian lifeguard
    machinist manager marketer mechanic medic midwife nanny novelist nurse nutritionist officer
    operator optometrist owner painter paralegal paramedic pastor pharmacist photographer
    physicist physio pilot planner plumber pm policeman postdoc postman practitioner priest
    principal producer professor programmer psychiatrist realtor receptionist recruiter rep
    reporter representative researcher sailor sales(?:man|woman|person) scientist secretary
    servant soldier solicitor sophomore specialist sre strategist student stylist supervisor
    surgeon surveyor swe sysadmin tailor teacher tech tester trader trainee trainer translator
    trucker tutor undergrad(?:uate)? vet veterinarian waiter waitress welder writer anesthetist
    archivist babysitter bricklayer busker captain chiropractor comedian concierge decorator
    dispatcher doula drummer examiner gamedev geneticist groomer jewell?er landscaper linguist
    locksmith masseuse pensioner performer plasterer poet president publicist publisher ranger
    retiree roofer sculptor seamstress singer sommelier statistician streamer underwriter vp
    youtuber (?:pian|guitar|violin|cell|botan|cartoon)ist \w+ologist \w*therapist \w+[it]cian
    dietitian historian \w+grapher (?:bus|truck|taxi|cab|train|delivery|uber|lorry)_driver
    (?:line|prep)_cook
    (?:social|factory|construction|care|office|warehouse|retail|healthcare)_worker""")
TRADE = any_of("""
    accounting advertising aerospace agriculture banking biotech construction consulting
    cybersecurity design education engineering fashion finance fintech government healthcare
    hospitality hr insurance (?-i:IT) journalism law logistics manufacturing marketing media
    medicine pharma publishing real_estate research retail sales security software tech tourism""")
BUSINESS = any_of("""
    agency bakery bar brewery business caf[eé] clinic company consultancy farm firm gym hotel
    nonprofit practice restaurant salon shop startup store studio""")
TECHNOLOGY = any_of(r"""
    android angular arch(?:_linux)? aws azure c c\+\+ c\# chrome debian django docker emacs
    excel fastapi fedora figma firefox flask gcp github gitlab gmail go golang intellij ios
    ipad iphone java javascript jira kotlin kubernetes latex linux mac macbook macos matlab
    mongodb mysql neovim node(?:\.?js)? notion obsidian outlook pandas photoshop php
    postgres(?:ql)? pycharm python pytorch r rails react ruby rust scala slack sql sqlite
    svelte swift tableau teams tensorflow asana bitbucket cloudflare confluence discord dropbox
    gradle graphql heroku hubspot jenkins kafka netlify next\.?js npm oracle pnpm poetry redis
    salesforce shopify snowflake spotify stripe trello uv vercel vite wordpress yarn zoom
    terraform typescript ubuntu vim vs_?code vue windows zsh""")
LANGUAGE = any_of("""
    arabic bengali cantonese catalan chinese czech danish dutch english farsi finnish french
    german greek hebrew hindi hungarian indonesian italian japanese korean latin malay mandarin
    norwegian persian polish portuguese punjabi romanian russian spanish swahili swedish
    tagalog tamil thai turkish ukrainian urdu vietnamese welsh""")
NATIONALITY = (
    f"(?:{LANGUAGE}|"
    + any_of("""
    american argentinian australian austrian belgian brazilian british canadian chilean
    colombian egyptian filipino indian iranian irish israeli kenyan mexican moroccan nigerian
    pakistani peruvian scottish singaporean south_african swiss taiwanese""")
    + ")"
)
PASTIME = any_of("""
    badminton baseball basketball bass bridge cello chess clarinet cricket drums flute football
    golf guitar hockey piano poker rugby sax(?:ophone)? soccer squash tennis trumpet ukulele
    viola violin volleyball""")

PARTNER = any_of("wife husband partner spouse girlfriend boyfriend fianc[eé]e?")
RELATIVE = any_of("""
    (?:grand|step)?(?:kid|child(?:ren)?|son|daughter|mother|father)s? bab(?:y|ies) boys? girls?
    twins toddlers? teenagers? newborn brothers? sisters? siblings? nieces? nephews? mom mum
    dad""")
PET = any_of("""
    dogs? cats? pupp(?:y|ies) kittens? rabbits? bunn(?:y|ies) hamsters? guinea_pigs? parrots?
    horses? turtles? tortoises? goldfish chickens ferrets? geckos? budgies? retrievers?
    labradors? beagles? poodles? corgis? husk(?:y|ies) terriers? bulldogs? shepherds? collies?
    dachshunds? pugs? spaniels? greyhounds? pets?""")

DIET = any_of("vegan vegetarian pesc[ae]tarian veggie")
REGIMEN = any_of(
    "keto paleo halal kosher teetotal sober (?:gluten|dairy|sugar)[-_]free low[-_]carb"
)
CONDITION = any_of("""
    adhd an(?:a)?emi[ac] arthritis asthma(?:tic)? autis(?:m|tic) co?eliac(?:_disease)?
    colou?r[-_]?blind crohn'?s(?:_disease)? deaf (?:pre-?)?diabet(?:es|ic) dyslexi[ac] eczema
    epilep(?:sy|tic) gerd gout hard_of_hearing hay_?fever high_blood_pressure high_cholesterol
    hypertension hypothyroidism ibs insomnia migraines pcos pregnant sleep_apno?ea
    anxiety depression fibromyalgia lupus ocd osteoporosis psoriasis ptsd (?:acid_)?reflux
    (?:heart|kidney|liver)_(?:disease|condition) bad_(?:knee|back)s?""")

FUNCTION_WORD = any_of("""
    i i'm i've i'd i'll me we us you your you're he she him her his they them their it it's its
    this that that's these those there here what what's which who whom whose when where why how
    if whether is isn't are aren't was were am be been do does did don't doesn't didn't have
    has had can can't could should would will won't might must not than because
    (?:was|were|have|has|[cw]ould|should)n't""")
CHATTER = any_of("""
    thanks thx please pls sorry ok okay yes yeah no nope right lol haha unfortunately sadly
    honestly obviously though too also especially mostly mainly always never really very so
    just any btw again now then sure cheers ugh nice great good help""")
NOT_A_NAME = (
    rf"\b(?:{FUNCTION_WORD}|{CHATTER}|{NATIONALITY}|{DIET}|{REGIMEN}|{CONDITION}|{JOB}|"
    + any_of(r"""
        a an the on in at to of for from with by out up off back later tomorrow tonight today
        asap soon sometime anytime maybe anything whatever crazy stupid paranoid naive lazy
        picky old(?:-fashioned)? new fine well done ready busy happy sad sick ill late early
        home lost stuck hungry angry curious serious afraid alone single free glad wrong hard
        long short common unique rare weird important irrelevant private secret different cute
        three one two muslim catholic jewish hindu buddhist atheist gay black white asian male
        female \w{3,}ing \w{4,}ed""")
    + r")\b(?!')"
)
GIVEN_NAME = any_of("""
    aaron adam ahmed aisha alex ali alice amanda amy ana andrew anna ben bob carlos carol
    charlie chris claire dan daniel dave david elena emily emma eric fatima george hannah harry
    jack jake james jane jason jen jess jessica jim joe john jose josh julia kate kevin laura
    leo liam lisa lucy luis luke maria marco mary matt maya mia michael mike mohammed nick nina
    noah olivia omar paul peter priya rachel raj ryan sam sara sarah sofia sophie steve tim tom
    tony zoe""")
NOT_A_PLACE = (
    rf"\b(?!us\b)(?:{FUNCTION_WORD}|my|our|or|to|for|last|next|until|during|before|after)\b"
    r"|^(?:an?|another|one|some|\d+)\b"
    r"|^the (?=(?-i:[a-z]))"
    r"(?!(?:usa?|uk|uae|states|netherlands|philippines|bay area|suburbs|countryside)\b)"
    rf"|^(?:{TECHNOLOGY}|{TRADE})(?: [\d.]+)?$|(?:^|\b(?=(?-i:[a-z\d])))"
    + any_of(r"""
        fear hope denial pain peace harmony poverty luxury chaos hell dread terror regret shame
        sin reality fantasy constant tears silence meetings spreadsheets pajamas pyjamas
        sweatpants hoodies jeans leggings bed step page chapter section question level plan
        version management cloud production prod staging microservices monorepo part-time
        full-time nights work school town row line slide part item task round stage phase main
        master v?\d+""")
    + r"(?:$| (?:of|mode)\b| \d)"
)
_IN_CHAT = any_of("em u ya ur yours yall y'all dat dis she's he's they're we're hers ours theirs")
NOT_A_THING = (
    rf"\b(?:{FUNCTION_WORD}|{_IN_CHAT}|mine|myself)\b|^(?:\S+ ){{8}}"
    # A drawn-out word is a cry, not a fact. The others lack the thing that they are about.
    r"|(?-i:([a-z])\1\1)|\b(?:the|an?|of|with|for|and|about|such as|like)$"
    r"|^(?:to )?(?:watch|try|make|use|do|go|be|have|see|get|take|look|help|play)(?:ing)?$"
    r"|^(?:watch|play|see|read|hear|us)ing the (?-i:[a-z]+)$"
    r"(?<!piano)(?<!guitar)(?<!violin)(?<!news)"
    r"|'s (?:dress|outfit|look|hair|shoes|photo|post|comment|joke)$"
    r"|^(?:ready|good|bad|sure|fine|nice|cool|boo|bae|babe|bro|dude|man|girl|guys)$"
    r"|^(?:(?:other|such|similar|more) )?(?:stuff|things|others|such|etc|whatnot)$"
    r"|^being (?:stuck|able|here|back)\b|\bfor the (?:days?|times?)$"
    # "The beach" is a taste, but "the layout" points at something in the conversation.
    r"|^the (?=(?-i:[a-z]))(?!(?:beach|ocean|sea|outdoors|mountains|rain|snow|cold|heat|gym|opera"
    r"|theat(?:re|er)|colou?r \w+|(?:smell|taste|texture) of .+|piano|guitar)$)"
    r"|^to (?:ask|say|admit|bother|break|interrupt|tell|think|know|see|hear|disagree|keep|get)\b"
    r"|^my (?!(?:coffee|tea|steak|eggs|food|pizza|toast) \w)|^"
    + any_of(r"""
        a an both all either neither each everything anything something nothing none some any
        much right now anymore again most more less about to$ so too very lot literally
        having_to just totally really \w$ number \#?\d+$""")
    + r"\b|\b"
    + any_of("""
        ones? better_for ideas? enthusiasm options? versions? approach suggestions? drafts?
        plan answers? responses? replies explanations? above below former latter today tonight
        yesterday""")
    + r"\b"
)
NOT_AN_ALLERGEN = (
    rf"\b{FUNCTION_WORD}\b|^(?:\S+ ){{4}}|\b"
    + any_of(r"""
        \w*thing things stuff meetings? mondays? mornings? work people stupid\w* bullshit bs
        drama nonsense exercise commitment jargon buzzwords paperwork homework housework maths?
        deadlines idiots authority change talk lies bad_\w+ boilerplate""")
    + r"\b"
)
FIXED_PAIR = any_of("""
    mac_and_cheese fish_and_chips rock_and_roll salt_and_(?:pepper|vinegar) rhythm_and_blues
    butter_and_jelly black_and_white arts_and_crafts dungeons_and_dragons drum_and_bass
    sweet_and_sour track_and_field gin_and_tonic pride_and_prejudice war_and_peace
    rick_and_morty (?:short|brief|clear|simple)_and_\\w+""")
