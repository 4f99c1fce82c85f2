"""The languages that come with user memory."""

from .chinese import CHINESE
from .english import ENGLISH

BUILT_IN = (ENGLISH, CHINESE)
