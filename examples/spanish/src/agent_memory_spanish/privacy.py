"""Requests to forget the last message, and names for secrets."""

from agent_memory_user.language import Part, PrivacyWords, RequestWords, SecretWords

PRIVACY = PrivacyWords(
    RequestWords(
        {
            Part.FORGET: "olvida olvides",
            Part.REMEMBER: "recuerdes",
            Part.STORE: "guardes",
            Part.NOT: "no",
            Part.PLEASE: "por_favor",
            Part.THAT: "eso lo_que_dije lo_que_te_dije lo_que_acabo_de_decir",
        }
    ),
    SecretWords(names=r"\b(?:contraseña|clave de acceso|código de la alarma)\b", links=" es "),
)
