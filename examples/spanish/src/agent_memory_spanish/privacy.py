"""Requests to forget the last message, and names for secrets."""

from agent_memory_user.language import PrivacyWords, Reach, RequestWords, SecretWords

_THAT = "eso|lo que (?:te )?(?:dije|acabo de decir)"

PRIVACY = PrivacyWords(
    RequestWords(
        orders=[r"^(?:por favor,? )?(?:olvida|no recuerdes|no guardes) (?P<what>[^,.!?]{1,80})"],
        fillers=r"\bpor favor\b",
        reaches={Reach.BEFORE: _THAT, Reach.LAST: _THAT},
    ),
    SecretWords(names=r"\b(?:contraseña|clave de acceso|código de la alarma)\b", links=" es "),
)
