"""How Chinese names days."""

from ..dates import DateWords

DATES = DateWords()
