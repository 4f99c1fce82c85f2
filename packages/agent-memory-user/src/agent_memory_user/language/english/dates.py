"""How English names days."""

from ..dates import DateWords

DATES = DateWords()
