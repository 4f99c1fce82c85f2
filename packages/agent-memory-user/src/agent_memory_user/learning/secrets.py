"""Recognising passwords, keys and card numbers, so that they are never learned."""

from __future__ import annotations

import re
import unicodedata

_NAMED = re.compile(
    r"""(?<![a-z])(?:
        pass\ ?(?:word|code|phrase)s?(?!\ manager) | passwd | pwd? | credentials
      | pin(?=\ (?:is|code|number|for|to)\b|\W{0,3}\d) | (?<=my\ )pin
      | cv[vc] | ssn | otp | iban | 2fa
      | (?:api|secret|private|access|licen[cs]e|ssh|product|recovery|encryption|wi-?fi|aws|openai)
        [\ _-]?keys?
      | (?:api|access|auth|bearer|refresh|session|bot|github)[\ _-]?(?:token|secret)s?
      | (?:token|secret|login|(?<=my\ )key|(?<=my\ )pass)(?=\ is\b|\ for\b|\ ?[:=是为])
      | (?:door|gate|alarm|safe|lock|unlock|entry|garage|verification|security|access|backup
          |recovery|login)\ (?:codes?|combination|answer)
      | (?:code|combination)\ (?:to|for)\ (?:my|the|our)\ (?:\w+\ )?(?:door|gate|safe|lock\w*|alarm)
      | (?:seed|recovery)\ (?:phrase|words) | social\ security\ (?:number|no)
      | (?:card|account|passport|routing)\ (?:number|no\b)
    )(?![a-z])
    | 密[码碼](?![学學]|管理) | 口令 | [密秘私][钥鑰] | 令牌 | [验驗][证證][码碼] | 安全[码碼]
    | 助[记記][词詞] | 卡[号號] | (?:身份[证證]|[护護]照)[号號是] | 密保""",
    re.IGNORECASE | re.VERBOSE,
)
_SHAPED = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        (?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[abprs]|hf)[-_][A-Za-z0-9_-]{8}
      | AKIA[A-Z0-9]{12} | eyJ[A-Za-z0-9_-]{12}
      | (?=[A-Za-z]{0,40}\d)(?=\d{0,40}[A-Za-z])[A-Za-z0-9]{20}
      | (?<!\+)\d{13} | \d{4}[\ -]\d{4,6}[\ -]\d{4} | \d{3}-\d\d-\d{4}
    )
    | ://[^\s/:@]{1,64}:[^\s/@]{1,128}@""",
    re.VERBOSE,
)
_KEY_BLOCK = re.compile(r"-----BEGIN .*?(?:-----END [^\n]*|\Z)", re.DOTALL)
_AFTER_SENTENCE = re.compile(r"(?<=[。！？\n])|(?<=[.!?] )")
_UP_TO_LAST_CLAUSE = re.compile(r".*(?=[,，;；]| and | but )", re.DOTALL)
_VALUE_FOLLOWS = re.compile(r"\s*(?:is\b|[:：=是为為])\W*\w", re.IGNORECASE)


def holds_secret(text: str) -> bool:
    """Whether the text names a secret, or holds something shaped like one."""
    text = unicodedata.normalize("NFKC", text)
    return bool(_NAMED.search(text) or _SHAPED.search(text) or _KEY_BLOCK.search(text))


def without_secrets(text: str) -> str:
    """The text less each sentence, or end of a sentence, that may give a secret away."""
    kept: list[str] = []
    announced = False
    for sentence in _AFTER_SENTENCE.split(_KEY_BLOCK.sub("", text)):
        if not sentence.strip():
            kept.append(sentence)
        elif holds_secret(sentence):
            kept.append(_before_secret(sentence) + "\n")
            announced = sentence.rstrip().endswith((":", "：", "?", "？", " is", "是"))
        elif announced:
            announced = False
        else:
            kept.append(sentence)
    return "".join(kept)


def _before_secret(sentence: str) -> str:
    """The earlier clauses, if the secret plainly comes after its name ("…, and my PIN is 1234")."""
    name = _NAMED.search(sentence)
    if name and _VALUE_FOLLOWS.match(sentence, name.end()):
        earlier = _UP_TO_LAST_CLAUSE.match(sentence, 0, name.start())
        if earlier and not _SHAPED.search(earlier[0]):
            return earlier[0]
    return ""
