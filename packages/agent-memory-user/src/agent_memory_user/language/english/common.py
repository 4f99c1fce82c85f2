"""The English words that say nothing of what a text is about."""

_WORDS = """
    a about all also am an and any are as at be been but by can could did do does for from had has
    have he her him his how i if in is it its just me my no not of on or our please really she so
    that the their them then there these they this those to too us very was we were what when where
    which who why will with would you your
"""
COMMON_WORDS = frozenset(_WORDS.split())
