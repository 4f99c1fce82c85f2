"""Plain statements about oneself. With the same keys, each language updates the others."""

from agent_memory_user.language import Grammar, Rule

_NAME = r"(?P<x>(?-i:[A-ZÁÉÍÓÚÑ]\w+(?: [A-ZÁÉÍÓÚÑ]\w+){0,2}))"
_THING = r"(?:(?:el|la|los|las) )?\w+"

RULES = [
    Rule(f"me llamo {_NAME}", "name", sets={"name": "{x}"}),
    Rule(f"vivo en {_NAME}", "home"),
    Rule(f"ya no vivo en {_NAME}", says="", ends=("home={x}",)),
    Rule(f"trabajo en {_NAME}", "work:employer"),
    Rule(
        "soy al[eé]rgic[oa] (?P<x>.+)",
        "allergy:{x}",
        stands=True,
        many=True,
        only=f"al? {_THING}",
    ),
    Rule(
        "(?:resp[oó]nde|cont[eé]sta)(?:me)? siempre en español",
        "answers:language",
        category="instruction",
        stands=True,
        sets={"language": "es"},
    ),
]

GRAMMAR = Grammar(
    RULES,
    joints=" (?:pero|porque) ",
    list_joints=" y ",
    openers=r"(?:hola|bueno|por cierto|ahora|yo|y)\b",
    questions=r"^¿|\b(?:qué|dónde|cómo|cuál|cuándo)\b",
    doubts=r"\b(?:si|ojalá|quizás?|dice|dijo)\b",
    samples=r"\b(?:traduce|corrige|imagina)\b",
    jokes=r"\bes (?:broma|mentira)\b",
    standing="al[eé]rgi|cel[ií]ac|diab[eé]t",
    topic=lambda words: words.casefold().split(" ")[-1],
)
