"""How English asks, and what it says only to be polite."""

from ..talk import TalkWords
from ..text import any_of

_VERB = any_of("is are was were do does did should can will")
_QUESTION = rf"""
    (?:what|where|who|how|why)(?:'?s)?\b(?!_(?:an?|i|we|my)\b)
    (?:when|which)_(?:(?!(?:i|we|you|s?he|they|it)_)\w+_)?{_VERB}\b
    (?:do|did|can|could|should|would|will|are)_(?:i|we|you|u)\b (?:is|does)_(?:it|there|my)\b
"""
_SMALL_TALK = r"""
    how_(?:is_|are_|r_)?(?:it_going|you|u|things)(?:_doing)?(?:_today)? what_(?:up|new)
    (?:nice|good|great|lovely|your)_(?:day|weekend|one)
    h+i+ he+y+ hello+ hiya howdy yo bye goodbye cheers welcome morning afternoon evening night
    thanks? thx ty ta appreciated? help(?:s|ed|ful)? sorry worries problem pleasure (?:so|very)_much
    ok(?:ay)? k alright right sure yes yeah yep nope nah never_?mind maybe absolutely of_course
    good great nice cool fine well awesome amazing perfect excellent wonderful lovely brilliant
    glad happy_to exactly indeed interesting true fair_enough a_(?:lot|million|bunch|ton)
    (?:ha|he){2,}h? lo+l wo+w o+h+ a+h+ h+m+ u+[hm]+ oops yay
    got_it gotcha i_see understood noted done agreed sounds makes_sense will_do for_now
    (?:see|talk_to|talk|catch)(?:_you|_ya)?(?:_(?:later|soon|tomorrow))? take_care hope
    to_(?:meet|know|hear) long_time_no_see
    who_are_you what_can_you_do (?:have_to|gotta)_go try_(?:that|it) not_bad nothing_much saying
    and_you again now (?<=i_)back
"""
_STAND = r"""
    (?:prefer|dislik|enjoy|avoid|allerg)\w* (?:lik|lov|hat)e[sd]? favou?rite fan rather interested
    always never usually typically tend can'?t cannot
"""

TALK = TalkWords(
    question=rf"(?:^|[,.!] )(?:(?:and|so|but|ok) )?{any_of(_QUESTION)}",
    small_talk=rf"\b{any_of(_SMALL_TALK)}\b",
    oneself=r"\b(?:i|^im|ive|my|we|our)\b",
    stand=rf"\b{any_of(_STAND)}\b",
    subjects={
        "home": "house flat apartment moving relocated",
        "work": "job hired quit fired retired",
        "diet": "meat fish diet",
    },
)
