"""How an English sentence is cut into clauses, and which of them the speaker means."""

import re

from ..grammar import Grammar
from ..text import any_of, compiled
from .feedback import FEEDBACK
from .rules import RULES
from .words import (
    CHATTER,
    CONDITION,
    DIET,
    FUNCTION_WORD,
    MONTH,
    PARTNER,
    PREPOSITION,
    WITH_A_CONDITION,
)


def _words(words: str) -> str:
    return rf"(?<![\w']){any_of(words)}(?!\w)"


_ASIDES = any_of("btw by_the_way lol haha+ tbh fyi tho though actually please pls thanks xx+")
_REWRITES = [
    (r"\bi'?m\b", "I'm"),
    (r"\bi'?ve\b", "I've"),
    (r"\bi\b(?!\.e)", "I"),
    (r"\b(do|ca|is|are|was|does|did|have|[cw]ould|should)nt\b", r"\1n't"),
    (r"\bmy name'?s\b", "my name is"),
    (r"\bal+erg[iy]c\b", "allergic"),
    (r"\bfave?\b", "favorite"),
    (r"\bany more$", "anymore"),
    (f" {_ASIDES}(?=[,.!]|$)", ""),
    (r" and (?:I )?joined ", " to join "),
    (rf"\bmy (?:{PARTNER}|family) and I\b", "we"),
    # Chat leaves out the subject before these, and they cannot be read as an order.
    (r"^(?=(?:just (?:moved to|started a new job)|started eating) )", "I "),
    (r"^(?=allergic to )", "I'm "),
]

_OPENERS = _words(r"""
    (?:hi|hello|hey+)(?:_there)? good_(?:morning|evening|afternoon) oh ah well so ok(?:ay)? yes
    yeah yep no(?=$|_I\b) um+ hmm+ ugh lol haha thanks sorry and but also plus btw by_the_way fyi ps
    tbh actually honestly personally anyway unfortunately just_so_you_know heads_up since because
    now these_days please pls for_(?:context|the_record|reference) about_me update feedback typo
    correction (?:just_a_|quick_)?(?:intro|note)(?:_that)? (?:remember|keep_in_mind)(?:_this|_that)?
    (?:good_|great_|big_|bad_)?news turns_out (?:as|like)_I_(?:said|mentioned)
    (?:I_)?forgot_to_(?:mention|say)(?:_that)?""")

_SPAN = r"(?:about |over |almost )?(?:a few|a couple of|\w+) (?:years?|months?|weeks?|days)"
_ENDINGS = " " + any_of(rf"""
    (?:right_)?now nowadays these_days currently lately recently anymore again too as_well a_lot
    (?:so|very)_much at_all at_the_moment after_all (?:full|part)[-_]time fluently yesterday
    (?:last|this)_(?:week|month|year|spring|summer|autumn|fall|winter) in_{MONTH} since_\w+
    for_(?:years|work|a_living)""")
_ENDINGS += f"| for {_SPAN}| {_SPAN} ago"

_QUESTIONS = "^" + _words("""
    whats? wheres? who why hows? when which do does did am is are was should can could would will
    any have_(?:I|you)""")

_DOUBTS = _words(r"""
    if unless whether wish maybe perhaps someday one_day ideally in_theory in_case apparently
    said says? saying told tells wrote writes texted messaged replied posted claim\w* asked thinks
    thought heard dreamt dreamed goes$
    lied not_true according_to (?:was|is|were)_like for_example e\.g back_(?:then|in) ^like
    ^(?:great|joy|right|wonderful|perfect|fantastic|yay|sure)$ I_just_love""")

_LIMITS = _words(r"""
    except unless (?:apart|aside)_from as_long_as when_it_comes_to in_terms_of as_for(?!_me\b)
    (?:but|though)_(?:only|(?:not|just)_(?:when|if|in|on|at|for|with))
    but_(?:it|they)(?:'d|_would)?_(?:has|have|needs?)_to""")

_GAMES = _words(r"""
    pretend role[_-]?play\w* let'?s_play (?:i'?ll|i_will|let_me)_(?:play|be)_(?:an?|the|your)
    ^you_be_(?:an?|the|my)(?!_judge)""")

_WRITING = any_of("""
    ad bio caption comment e-?mail letter message paragraph post profile quote review sentence text
    tweet""")

_SAMPLES = _words(rf"""
    let'?s_(?:say|assume) (?<!i_)(?:suppos|assum)(?:e|ing) imagine
    hypothetical(?:ly)? act_(?:as|like) (?:in|my|a)_character persona fictional fake ^say_i
    (?:test|sample|mock|dummy)_data ^you(?:'re|_are)_(?:now_)?(?:an?|my|playing)
    (?:in|for)_(?:this|the|my|our)_(?:story|game|novel|scene|scenario|dream|script)
    translate proofread paraphrase rephrase rewrite summari[sz]e repeat_after the_following lyrics
    how_(?:do|would|to)_(?:you_|i_)?say forwarded_message ^dear_\w+ ^(?:hi|hello)_(?:team|all)
    (?:check|correct|edit|fix|review|improve|polish|read|reply_to|got|received|found)_(?:this|these)
    (?:check|correct|edit|fix|review)_(?:my|the)_(?:\w+_)?(?:homework|essay|draft|english|grammar)
    (?:write|continue|finish)_(?:me_)?(?:an?|the|this)_(?:\w+_){{0,2}}(?:story|poem|song|bio)
    (?:this|his|her|their|here(?:'?s|_is)_(?:an?|the))_{_WRITING} ^from_(?:my|our|an?)_\w+\W?$
    (?:sent|wrote|said|posted|texted|forwarded)_(?:me_|us_)?this(?=\W*$)
    what_(?:s?he|they|my_\w+)_(?:sent|wrote|said|posted|texted)""")

_JOKES = _words(r"""
    (?:just|only|i'?m|was)_(?:kidding|joking|lying) jk /s sarcas(?:m|tic) yeah,?_right
    said_no_?(?:one|body) i_made_(?:that|it)_up (?:that|this)(?:'s|_is|_was)_a_(?:lie|joke)
    translate_(?:that|it|the_above) scratch_that""")
# A denial that stands alone takes back what came before it: "I love Mondays. Not."
_JOKES += (
    r"|[.,!…(—–\n-] {0,3}(?:no+t(?: really)?|nope|as if|kidding|joking|i wish|(?:s?he|they) said)"
    r"(?: lol| haha)?(?: {0,3}(?:[.!)\n]|$))|(?-i: NOT)\W{0,5}$"
)

# People also say "remember that" to comfort or to advise, and then they state no fact.
_ADVICE = r"(?:every\w+|life|nobody|no one|people|sometimes|things|time|it)\b|.*\b(?:your?|it's)\b"
_NOTES = (
    r"(?:(?:please|pls|also|and|oh|ok),? )*(?P<asks>(?:can|could) you (?:please )?)?"
    r"(?:remember|don't forget|keep in mind)"
    r"(?: that |(?(asks)(?!)|(?: this)?,? (?=I\b|(?:my|our) .*\b(?:is|are)\b)))"
    rf"(?P<x>(?!{_ADVICE})\S+ \S+ [^?]+?)(?(asks)[.!?]?|[.!]?)"
)

_ADMITS = any_of(r"""
    (?:(?:that|it)(?:'s|_was)_)?(?:a_)?typo correction i_(?:mistyped|meant(?:_to_\w+)?)
    my_(?:bad|mistake) make_that""")
_SORRY = any_of("sorry o+ps whoops wait no oh actually it's its")
_VALUE = rf"(?!(?:{FUNCTION_WORD}|{CHATTER}|yet|bad)\b)\w(?:[\w'-]|[:./]\d){{0,30}}"
_VALUES = f"{_VALUE}(?: {_VALUE}){{0,2}}?"
_OPENING = rf"(?P<admitted>(?:(?:{_ADMITS}|{_SORRY})\b[ ,.!—–-]*){{1,4}})?"
_CLOSING = r"(?:,? (?:sorry|typo|my bad))?[ .!]*"
_CORRECTIONS = [
    rf"{_OPENING}(?:(?P<about>[^,]{{2,60}}?) (?:is|are|was) )?(?:(?:on|at|in|number) )?"
    rf"(?P<right>{_VALUES}),? (?:not|instead of) (?P<wrong>{_VALUES}){_CLOSING}",
    rf"{_OPENING}not (?P<wrong>{_VALUES})(?:,? but|,) (?:it's )?(?P<right>{_VALUES}){_CLOSING}",
    rf"(?:{_SORRY}[ ,]+)?(?P<admitted>(?:{_ADMITS}[ ,]+){{1,2}})(?P<right>{_VALUES}){_CLOSING}",
]

_ACTIVITY = r"^(?:to )?(?:(?:eat|drink|play|watch)(?:ing)? |listen(?:ing)? to )?(?:the |an? )?"


def _topic(words: str) -> str:
    """One form for "eating Peanuts" and "peanut"."""
    words = re.sub(_ACTIVITY, "", words.casefold().strip("\"'“”"))
    words = words.replace("colour", "color").replace("children", "kid").replace("child", "kid")
    words = re.sub(r"(?<=rr|bb|pp|nd|tr|ab)ies$", "y", words)
    return re.sub(r"(?<=to|go|ch|sh)es$|(?<=\w\w[^su])s$", "", words)


_THE_USER = r"^(?:(?:the )?user |(?=(?:lives|works|likes|loves|prefers|is|has) ))([\w']+)"
_IRREGULAR = {"is": "am", "has": "have", "does": "do", "doesn't": "don't", "was": "was"}


def _first_person(text: str) -> str:
    def conjugated(subject: re.Match[str]) -> str:
        verb = subject[1].lower()
        return f"I {_IRREGULAR.get(verb, verb.removesuffix('s'))}"

    return compiled(_THE_USER).sub(conjugated, compiled("^(?:the )?user's").sub("my", text))


GRAMMAR = Grammar(
    RULES,
    joints=r" (?:but|because|although|(?<!be )so(?! much| many| far| long)|(?:since|as)(?= I\b)"
    r"|and(?= (?:keep|be|never|always|answer|reply|don't) )) ",
    # The second half of a pair such as "rock and roll" is no item.
    list_joints=r" (?:and|or|&) (?!(?:roll|chips|cheese|vinegar|white|crafts|dragons|sour)\b)",
    no_item=rf"^,? ?(?:(?:and|or|&) )?(?:{FUNCTION_WORD}|{PREPOSITION}|(?!very|really){CHATTER}|an?"
    r"|the|need|want|looking|trying|make|keep|find|show|suggest|recommend|give|avoid|except"
    r"|without|even|only|stuff|things)\b",
    openers=_OPENERS,
    endings=_ENDINGS,
    subjects=("I ", "I'm "),
    questions=_QUESTIONS,
    doubts=_DOUBTS,
    limits=_LIMITS,
    samples=_SAMPLES,
    games=_GAMES,
    jokes=_JOKES,
    rewrites=_REWRITES,
    notes=_NOTES,
    corrections=_CORRECTIONS,
    feedback=FEEDBACK,
    standing=rf"allerg|anaphyla|intoleran|wheelchair|\b(?:{DIET}|{CONDITION}|{WITH_A_CONDITION})\b",
    topic=_topic,
    first_person=_first_person,
)
