"""Requests to forget the last message, and names for secrets."""

from agent_memory_user.language import Cue, Part, PrivacyWords, RequestWords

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
    {Cue.PASSWORD: "contraseña clave_de_acceso", Cue.PIN: "código_de_la_alarma", Cue.IS: "es"},
)
