"""How Chinese speaks of forgetting, and of secrets."""

from ..privacy import PrivacyWords

PRIVACY = PrivacyWords()
