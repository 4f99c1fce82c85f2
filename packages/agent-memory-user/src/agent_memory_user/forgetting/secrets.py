"""Recognising passwords, keys and card numbers, so that they are never learned."""

from __future__ import annotations

import re
import string

from ..language.text import Hints, Outline, any_of, compiled, sentences

_ENGLISH = any_of(r"""
    pass_?(?:word|code|phrase)s?(?!_manager) passwd pwd? credentials
    pin(?=_(?:is|code|number|for|to)\b|\W{0,3}\d) (?<=my_)pin (?<=your_)pin (?<=digit_)pin
    cv[vc] ssn otp iban 2fa
    (?:api|secret|private|access|licen[cs]e|ssh|product|recovery)[\W\x5f]?keys?
    (?:encryption|wi-?fi|aws|openai)[\W\x5f]?keys?
    (?:api|access|auth|bearer|refresh|session|bot|github)[\W\x5f]?(?:token|secret)s?
    (?:token|secret(?!_is_(?:to|that|in)_)|login|(?<=my_)key|(?<=my_)pass)(?=_is\b|_for\b|_?[:=是为])
    (?:door|gate|alarm|safe|lock|unlock|entry|garage)_(?:codes?|combination)
    (?:verification|security|access|backup|recovery|login|reset)_(?:codes?|combination|answer)
    (?:code|combination)_(?:to|for)_(?:my|the|our)_(?:\w+_)?(?:door|gate|safe|lock\w*|alarm)
    (?:seed|recovery)_(?:phrase|words) social_security_(?:number|no)
    (?:card|account|passport|routing)_(?:number|no\b)""")
# Stems: most languages add endings to them ("şifrem"), and some join words before them.
_IN_COMPOUNDS = """
    passwort passw.rter kennwort geheimzahl zugangscode kartennummer kortnummer wachtwoord
    kaartnummer pincode pinkod senord passord adgangskode kodeord salasan jelsz"""
_LATIN = r"""
    contrase[nñ]a contrasenya senhas?\b palavra.(?:passe|chave_de_acesso) mots?_de_passe mdp\b
    (?:mi|tu|su)_clave\b clave_(?:es|de(?:l|_acceso|_la|_mi)|secreta|privada|api|wifi)\b
    code_(?:secret|confidentiel|pin|d.acc[eè]s)
    c[oó]digo_(?:secreto|pin|de_(?:acces+o|acesso|segur|verific))
    codice_(?:segreto|pin|di_(?:accesso|sicurezza)) parola_d.(?:ordine|accesso)
    parol[aăe](?:m\w*|_mea|_este|_e\b)
    parolu?m n[uú]m[eé]ro_d\w{1,4}_(?:\w{2,5}_)?(?:tarjeta|cart[aãe]) numer_(?:mojej_)?karty
    (?:cl[eé]|chave|chiave)_(?:d.|de_|da_)?(?:api|priv|secr|segr) api.schl[uü]ssel
    has[lł](?:o|a|em)\b hesl[oae] lozink zaporka geslo slapta[zž]od [sş]ifre kart_numara
    kata_(?:sandi|laluan) sandi(?:ku|nya|_saya) password(?:ku|nya) nomor_kartu m[aậ]t_kh[aẩ]u
    m[aã]_pin nenosiri neno_la_siri nywila
    pin(?=_(?:es|est|ist|lautet|[eéè]|er|är|on|je|saya|de|da|do|del|della)\b.{0,40}\d{4})"""
_OTHER_SCRIPTS = """
    密[码碼](?![学學]|管理) 口令 密[钥鑰] 秘[钥鑰] 私[钥鑰] 金鑰 令牌
    验证码 驗證碼 安全[码碼] 助[记記][词詞]
    卡[号號] 身份[证證][号號是] 护照[号是] 護照[號是] 密保
    パスワード パスコード 暗証番号 暗證番號 カード番号 秘密鍵 認証コード
    비밀_?번호 비번 패스워드 암호(?!화) 카드_?번호 인증_?번호
    парол пин.?код пін.?код номер_?(?:моей_?)?карт лозинк құпия_?сөз κωδικ[οό] συνθηματικ
    كلم[ةه]_?(?:ال)?(?:مرور|سر) الرقم_?السري رقمي_?السري رمز_?(?:ال)?(?:مرور|عبور|سري)
    باسو+رد رقم_?(?:ال)?بطاق
    گذرواژ پسورد رمزم پاس_?ورڈ סיסמ קוד_?סודי
    पासवर्ड कूटशब्द পাসওয়ার্ড পাসওয়ার্ড ਪਾਸਵਰਡ પાસવર્ડ ପାସୱାର୍ଡ
    கடவுச்சொ பாஸ்வேர்ட పాస్.?వర్డ ಪಾಸ್.?ವರ್ಡ പാസ്.?വേ
    รหัส(?:ผ่าน|ลับ|บัตร|เอทีเอ็ม) พาสเวิร์ด စကားဝှက် ពាក្យសម្ងាត់ የይለፍ_?ቃል პაროლ գաղտնաբառ"""
_NAMED = (
    rf"(?<![a-z])(?:{_ENGLISH}(?![a-z])|{any_of(_LATIN)})"
    rf"|{any_of(_IN_COMPOUNDS)}|{any_of(_OTHER_SCRIPTS)}"
)
# Programmers speak of secrets all day, and give none away: "add password hashing".
_AS_A_TOPIC = (
    r"(?<=s)(?! ?[:=]| (?:are|is|were|for|to)\b)\b|[ -]"
    + any_of(r"""
        hash\w* resets?(?!_to) polic(?:y|ies) fields? validation strength rules requirements
        storage security protect\w+ recovery rotation expir\w+ management authentication
        verification encryption input length complexity based handling generation flow""")
    + r"\b|哈希|加密|策略|强度|規則|规则|找回|登录|输入框"
)
_ANY_ONE = r"\b(?:an?|strong|secure|unique|enable|of) $"
_NOTHING_FOLLOWS = r"\W*$| (?:and|for|to|on) "
_MAY_BE_A_VALUE = r"\d{4}|[a-z]\d|\d[a-z]{3}|[:=] ?\S|[\"“'`]\S+[\"”'`]"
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
_UP_TO_LAST_CLAUSE = re.compile(r".*(?=[,，;；]| and | but )", re.DOTALL)
_VALUE_FOLLOWS = re.compile(r"\s*(?:is\b|[:：=是为為])\W*\w", re.IGNORECASE)

# Each name above needs a hint here, in which a letter outside ASCII is a space.
_HINTS = Hints(
    r"""
    pass(?:_|w|code|phrase|port_n|e_) pwd?[_0] credentials pin[_0] cv[vc] ssn otp iban 0fa
    token secret login my_key a(?:pi|ccess|uth|ws)_?(?:key|token|secret) p(?:rivate|roduct)_?key
    s(?:sh|ession)_?(?:key|token|secret) licen.e_?key encryption_?key wi_?fi_?key openai_?key
    bearer refreshtoken combination_(?:to|for) code_(?:(?:to|for)_(?:my|the|our)|se|co|pi|d_)

    door_ gate_ alarm_ safe_[ca] lock_[ca] unlock_[ca] entry_[ca] garage_[ca] verification_[ca]
    security_[can] access_[ca] backup_[ca] recovery_?[cakpw] reset_[ca] seed_[pw]
    card_n account_n routing_n contrase senha palavra mdp clave c.digo codice parol n.m.ro_d
    numer_ cl._(?:d|api|priv|secr) chave chiave api_schl hasl[oae] hesl lozink zaporka geslo slapta
    ifre sifre kart_ kata_ sandi nomor m.t_kh neno nywila
    sk_ pk_ rk_ gh[pousr]_ github_pat glpat xox hf_ akia eyj 0000_0000 000_00_0000""",
    _OTHER_SCRIPTS.replace("_?", "").replace(".?", "\u200c?") + " ł",
)
_COMPOUND_HINTS = b"""passw kennw geheimz gangs nummer woord pinkod pincode senord passord kodeord
    salasan jelsz""".split()
_DIGITS = re.compile(r"\d\d")
_ALIKE = bytes.maketrans(string.ascii_lowercase.encode(), b"0" * 26)


def holds_secret(text: str) -> bool:
    """Whether the text names a secret, or holds something shaped like one."""
    outline = Outline(text)
    return _suspect(outline) and bool(_KEY_BLOCK.search(text) or _gives_away(outline.text))


def without_secrets(text: str, outline: Outline | None = None) -> str:
    """The text less each sentence, or end of a sentence, that may give a secret away."""
    if not _suspect(outline or Outline(text)):
        return text
    kept: list[str] = []
    announced = False
    for sentence in sentences(_KEY_BLOCK.sub("", text)):
        if holds_secret(sentence):
            kept.append(_before_secret(sentence) + "\n")
            announced = announces_secret(sentence)
        elif announced:
            announced = False
        else:
            kept.append(sentence)
    return "".join(kept)


def announces_secret(sentence: str) -> bool:
    """Whether a secret may be what is said next, as after "What is your PIN?"."""
    return sentence.rstrip().endswith((":", "：", "?", "？", " is", "是")) and holds_secret(
        sentence
    )


def _suspect(outline: Outline) -> bool:
    text, letters = outline.text, outline.ascii
    return (
        _HINTS.found(outline)
        or any(hint in letters for hint in _COMPOUND_HINTS)
        or b"0" * 13 in letters
        or bool(_DIGITS.search(outline.other))
        or (b"0" in letters and b"0" * 20 in letters.translate(_ALIKE))
        or ("@" in text and "://" in text)
        or "-----BEGIN " in text
    )


def _gives_away(text: str) -> bool:
    names = list(compiled(_NAMED).finditer(text))
    if not all(_is_a_topic(name) for name in names):
        return True
    return bool((names and compiled(_MAY_BE_A_VALUE).search(text)) or _SHAPED.search(text))


def _is_a_topic(name: re.Match[str]) -> bool:
    text, start = name.string, name.start()
    return bool(
        compiled(_AS_A_TOPIC).match(text, name.end())
        or (
            compiled(_ANY_ONE).search(text[max(0, start - 10) : start])
            and compiled(_NOTHING_FOLLOWS).match(text, name.end())
            and not compiled(r"\b(?:i|my|our|is|as)\b").search(text)
        )
    )


def _before_secret(sentence: str) -> str:
    """The earlier clauses, if the secret plainly comes after its name ("…, and my PIN is 1234")."""
    name = compiled(_NAMED).search(sentence)
    if name and _VALUE_FOLLOWS.match(sentence, name.end()):
        earlier = _UP_TO_LAST_CLAUSE.match(sentence, 0, name.start())
        if earlier and not _SHAPED.search(earlier[0]):
            return earlier[0]
    return ""
