"""How English speaks of forgetting, and of secrets."""

from ..privacy import Cue, Part, PrivacyWords, RequestWords

_PARTS = {
    Part.FORGET: """forget 4get fgt unlearn unremember unsay unhear unsee unknow unsave unshare
        unread untell mind_forgetting would/do_you_mind_forgetting
        un_note/store/save/remember/say/hear/know/learn/see amnesia""",
    Part.ERASE: """erase delete del wipe purge scrub discard expunge redact unsend retract nuke
        erasure deletion deleting erasing wiping blank/blot_out make_it/that/this_disappear
        make_it/that/this_go_away""",
    Part.REMOVE: """remove clear drop strike scratch get_rid_of undo exclude omit dump bin ditch
        trash flush scrap toss lose burn zap axe nix yeet shred destroy reset withdraw disregard
        throw_away/out let_go take/cut/leave/throw_it/that/this_out/off/away removal dropping
        removing clearing take_it/that/this_back let_it/that/this_go""",
    Part.ERASED: """unsaid forgot forgotten erased deleted wiped removed gone purged scrubbed
        cleared""",
    Part.REMEMBER: "remember rember remembr remembering memorise memorize retain retaining recall",
    Part.STORE: """save saving store storing keep keeping record recording log logging
        hold/hang/holding_onto hold/hang_on_to note noting keep/make/take_a_record/note keep_track
        write/jot_that/it/this_down file/filing_that/it/this_away sav archive persist retention
        take_notes""",
    Part.PUT: """put add following_me write_down take leave commit file hold carry use learn track
        stick""",
    Part.KNOW: "know knowing have/hold_on/of",
    Part.STORED: """remembered saved stored recorded kept logged retained noted on_file memorised
        memorized archived""",
    Part.MENTION: """mention mentioning bring/bringing/brought_up refer_to
        bring/bringing/brought_that/it/this/him/her_up come/coming/popping/showing_up""",
    Part.PRETEND: "pretend act_like act_as_if/though",
    Part.OFF_RECORD: """off_record off_the_record/books not_for/on_the_record between_us
        between_you/u_and_me/i between_me_and_you/u in_confidence to_yourself
        never_had_this_conversation no_record/memory/trace_of two_of_us
        no_saving/logging/notes/remembering/save/remember not_for_keeping/saving not_for_your_memory
        otr stays_here never_leaves goes_no_further your_eyes_only""",
    Part.PAUSE: """go/going_off_the_record go/going_incognito incognito/private_mode memory_off
        no_memory_for turn_your_memory_off turn_off_memory pause/disable_memory
        pause/disable_your_memory temporary/temp_chat""",
    Part.RESUME: "back_on_the_record start_remembering/saving/recording memory_on",
    Part.I: "i im ive id we weve",
    Part.YOU: "you u ya youve youd youll youre",
    Part.PLEASE: """please pls plz plse kindly lets can/could_we make_sure go_ahead_and promise
        would/do_you_mind feel_free any_chance be_a_dear hereby ensure do_me_a_favour/favor""",
    Part.MAY: "can could would will should must may be need needs have_to ever possible",
    Part.WANT: """want wanna like prefer rather hope wish ask request appreciate love_it great_if
        grateful glad trust consent comfortable""",
    Part.NOT: """not dont never stop quit no_need/longer shouldnt mustnt neednt none nothing out_of
        avoid without off refrain_from no_more skip""",
    Part.CANNOT: "cant cannot wont wouldnt didnt doesnt wasnt isnt havent",
    Part.NO_ORDER: """if_i whether i_should how why do/did/have_you/u was_told he she they
        told/asked_me people always sometimes often almost which should/can/do_i translate says""",
    Part.THAT: "that those",
    Part.THIS: "this these",
    Part.IT: "it them one",
    Part.HIM: "him her his their",
    Part.THE: "the",
    Part.MY: "my our",
    Part.ME: "me myself",
    Part.ALL: "all any anything everything rest every",
    Part.WHAT: "what wat whatever where who",
    Part.THING: """thing things stuff info information detail details part bit part/bit_about fact
        facts data something business situation figure amount contents topic subject copy""",
    Part.MESSAGE: "message messages msg msgs comment remark statement rant",
    Part.CHAT: """chat conversation convo discussion
        this/our/whole/entire/current/todays_talk/session/thread/call/exchange""",
    Part.TODAY: "today todays tonight here so_far above",
    Part.LAST: "last previous prior preceding latest",
    Part.NEXT: """next following follows below after_this tell/ask_you/u_something
        share/say/ask/confess_something""",
    Part.GOING_TO: "going/about_to gonna ill before_i",
    Part.FROM_NOW: "from_now/here_on from_this_point going_forward until_i_say",
    Part.SAID: """said say saying told tell telling shared share sharing mentioned gave discussed
        discuss talked admit admitted confess confessed vent vented venting give provide provided
        disclosed spoke blurted""",
    Part.WROTE: "wrote write typed type typing sent send pasted paste asked",
    Part.HEARD: "heard hear saw see read happened existed",
    Part.ABOUT: """about abt bout regarding concerning re relating/related_to mentions
        mention/mentions/trace_of reference/references_to to_do_with
        info/information/notes/details/anything_on""",
    Part.FROM: "from in into on at under",
    Part.YOUR_MEMORY: """your/ur/yr_memory/memories/records/notes/history/logs/files/database
        memory/memories_of/about what_you_know/remember_about_me my_data personal_data
        that/this_memory long_term_memory""",
    Part.RECORD: """memory memories the_record my_profile/record/file/history on_record
        your/ur_brain/mind/head/system/end/side""",
    Part.AGAIN: "again anymore future/other/later_chats/conversations/sessions",
    Part.IS: "is was are stay stays remains",
    Part.PRIVATE: """private privately confidential personal sensitive secret embarrassing tmi
        overshared oops whoops wrong_chat/window mean_to meant_to/for shouldnt_have regret
        second_thought/thoughts changed_my_mind incognito privacy embarrassed internal anonymous nda
        nobody_knows uses_this""",
    Part.MOVES_ON: "instead try make found fixed solved figured worked question",
    Part.DETAIL: """brother sister mom mum mother dad father wife husband ex boyfriend girlfriend bf
        gf partner son daughter kid kids family parents boss friend divorce affair breakup""",
    Part.WORK: """paragraph sentence line lines word words draft list table column row files folder
        code function variable cache cookies browser app phone laptop pdf doc document slide essay
        letter email summary intro title bullet section formatting comments photos account git
        database server script version recipe cv resume settings calendar""",
    Part.JOINS: "and but so because cause cuz since after afterwards once when until",
    Part.FILLER: """just now then actually oh ok okay k wait no sorry hey hi um hmm btw lol haha
        yeah yes yep well thanks thank_you thx ty too though tho anywhere really seriously maybe
        completely entirely permanently totally strictly whole entire current for_me/good ugh at_all
        future earlier before ago yesterday other_day nvm never_mind you_know_what by_the_way great
        perfect fine cool anyway honestly your ur up down long_term treat consider rn asap even omg
        get comes over sec a_second/moment or a an to of for if as with do have had also am very
        bother did next_time alright some right away go goes going immediately forever later lmao
        bro dude mate yo nah god last_week/time/night previously for_now shh tbh imo ngl idk around
        n obviously basically literally simply absolutely definitely either yet xx""",
    Part.OTHER: """react keep_going/on/saying/asking/doing/telling
        over/fine/ok/okay/cool/great/well/alright/perfect_between""",
}
_KINDS = {
    "address home_address location city live": "i_live i_moved_to my_address/home",
    "name real/full/first_name surname": "my_name my_real_name call_me i'm_called",
    "age how_old": "years_old my_age i_turned",
    "birthday date_of_birth": "my_birthday i_was_born date_of_birth",
    "job employer workplace work": "i_work my_job/employer",
    "salary income pay earn": "my_salary/income i_earn/make get_paid",
    "email_address/adress": "my_email/e-mail",
    "allergy allergies": "allergic allergy allergies",
    "number phone_number": "my_phone/number/mobile",
    "weight weigh": "i_weigh my_weight",
    "money finances financial debt debts": "i_owe/earn debt loan bankrupt savings salary overdraft",
    "medication medications meds medicine": "mg prescribed pills medication meds dose",
    "health medical diagnosis condition illness": """diagnosed symptoms disease disorder syndrome
        surgery cancer diabetes asthma epilepsy depression anxiety adhd bipolar hiv therapist""",
    "religion religious faith beliefs": """church mosque synagogue christian catholic muslim islam
        jewish hindu buddhist buddhism sikh mormon atheist""",
    "sexuality orientation": "gay lesbian bisexual queer asexual",
    "politics political": "i_vote/voted",
    "diagnosis condition illness health medical confession": "",
}

_SECRETS = {
    Cue.PASSWORD: """password passwords passwd passw passward pword pass_word/phrase passphrase pw
        pws pwd psw pswd p_w pgpassword psk creds credentials logins requirepass
        wifi/wpa/wpa2/network_key/pass my/your/admin/db/root_pass""",
    Cue.PIN: """pin pins pincode pin_code/number passcode passcodes pass_code/number passnumber otp
        totp 2fa mfa puk cvv cvv2 cvc ssn iban social_security national_insurance apikey
        card/account/passport/routing_number/no digits/numbers_on_the_back session_id sessionid
        verification/security/backup/recovery/access/auth/login/reset/entry/digit_code/codes
        confirmation/authentication/authorization/activation/unlock/time_code
        api/secret/private/access/license/licence/product/recovery/encryption/signing_key/keys
        api/access/auth/refresh/session/bot/client/app_token/secret accesskey secretkey accountkey
        privatekey accesstoken authtoken appsecret clientsecret""",
    Cue.RIDDLE: """security/secret/recovery/challenge_question/questions/answer/answers/word/check
        memorable_word/place/name/information maiden_name first_pet/pets""",
    Cue.WALLET: "wallet seed mnemonic phrase ledger trezor metamask crypto recovery backup words",
    Cue.KEY: "key keys token tokens secret secrets pass bearer auth authorization pat cookie",
    Cue.CODE: "code codes combo combination digits",
    Cue.LOCK: """shutter lock locks padlock deadbolt lockbox keybox keysafe key_safe/box keypad
        keyless safe vault door doors gate gates garage alarm intercom buzzer entry entrance cabinet
        suitcase lockscreen lock_screen screen_time voicemail atm cashpoint""",
    Cue.CARD: "card visa mastercard amex cc debit credit exp expiry",
    Cue.ACCOUNT: """account accounts admin root sudo ssh vpn wifi wi_fi hotspot router bank banking
        email gmail icloud netflix portal laptop computer phone iphone ipad tablet sim db database
        com paypal""",
    Cue.SENT: "text texted texts sms sent emailed received authenticator verification verify guard",
    Cue.OPENS: """login logon signin log/logs/logged/logging/sign/signs/signed/signing_in/into/on
        unlock unlocks unlocked unlocking open opens opened disarm disarms arm access locked
        get/gets/got_in/into/past let/lets/get/gets_you/me/yourself_in protected encrypted decrypt
        unzip buzz""",
    Cue.ENTERS: """type typed typing enter entered entering punch press dial key/keyed_in put set
        change changed reset use used using uses try tried trying chose picked guess guessed""",
    Cue.ASKS: """what whats which provide give send share tell confirm paste choose pick read need
        here this remember save below next ?""",
    Cue.IS: "is was are be as says shows reads remains :",
    Cue.FOR: "for to with",
    Cue.JOINS: "and but , ;",
    Cue.LABEL: """order commit isbn ticket invoice tracking error status version port line issue id
        user username ssid called named name model serial flight room zip postcode postal area ref
        reference case sha md5 hash checksum timestamp imei promo discount coupon voucher course
        product part sort dialling country exit color colour booking flat apartment unit number_of
        ending ends phone_number call primary foreign public cheat tax billing host bus route""",
    Cue.TOPIC: """hashing hashed manager policy field validation strength rule rules requirement
        requirements storage rotation expiry length input generator link flow page form example cost
        costs price limit""",
    Cue.UNIT: """characters chars times days hours minutes seconds ms years dollars euros pounds usd
        quid bucks mm cm kg lbs miles km lines rows users people points steps""",
    Cue.DIGIT: "zero one two three four five six seven eight nine",
    Cue.PLAIN: """doesnt dont isnt wont cant keeps failed needed needs wants should must wrong
        correct incorrect invalid valid weak strong long short bad good secure insecure empty blank
        null none true false str string gone lost old new different same simple easy hard optional
        private stolen slow broken forgotten hidden unknown nope sure help done dunno hello never
        such work again more much many ever pls idea clue forgot forget think today tomorrow already
        still written given taken terrible awful rubbish every always like works cheers""",
}

PRIVACY = PrivacyWords(
    RequestWords(_PARTS, _KINDS, endings=("t", "cy", "ic", "tic", "es", "y", "ism", "ion", "ed")),
    _SECRETS,
    framing=r"\b(?:user|live|like|love|enjoy|prefer|hate|dislike|work|name|call(?:ed)?|favou?rite"
    r"|old|year|keep|always|never|not?|now|allergic|im|ive|got|get)s?\b",
    personal=r"\b(?:i|im|my|me|you|your|we|our)\b",
    refers_back=r"\b(?:he|she|him|his|hers?|they|them|their)\b|^it\b",
)
