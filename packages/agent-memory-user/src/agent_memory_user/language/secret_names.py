"""What secrets are called in languages of which nothing else is known here."""

import re

# Stems, since most languages add endings. `_` is a space, and `^` the start of a word.
_STEMS = """
    passwort passwört kennwort geheimzahl zugangscode kartennummer api-schlüssel
    wachtwoord kaartnummer pincode pinkod kortnummer lösenord losenord passord adgangskode kodeord
    salasan jelsz contraseña contrasena contrasenya ^mi_clave ^tu_clave ^su_clave clave_de_acceso
    clave_secreta clave_privada clave_api clave_wifi clave_del_wifi código_secreto codigo_secreto
    código_de_acces código_de_acesso código_de_segur código_de_verific número_de_tarjeta
    número_de_mi_tarjeta ^senha palavra-passe palavra_passe número_do_cartão chave_privada
    chave_de_api mot_de_passe mots_de_passe ^mdp code_secret code_confidentiel code_d'accès
    numéro_de_carte numéro_de_ma_carte clé_privée clé_secrète clé_d'api clé_api codice_segreto
    codice_di_accesso codice_di_sicurezza parola_d'ordine chiave_privata chiave_api parola_mea
    parola_este ^parolam ^hasło ^hasła ^hasłem ^haslo numer_karty numer_mojej_karty ^heslo ^hesla
    lozink zaporka ^geslo slaptažod şifre ^sifre kart_numara kata_sandi kata_laluan ^sandiku
    ^sandinya sandi_saya passwordku passwordnya nomor_kartu mật_khẩu mat_khau nenosiri
    neno_la_siri nywila
    パスワード パスコード 暗証番号 カード番号 秘密鍵 認証コード
    비밀번호 비밀_번호 비번 패스워드 암호는 암호가 카드번호 카드_번호 인증번호 인증_번호
    парол пин-код пин_код пинкод пін-код номер_карт номер_моей_карт лозинк құпия_сөз құпиясөз
    κωδικό κωδικο συνθηματικ
    كلمة_المرور كلمه_المرور كلمة_مرور كلمة_السر كلمه_السر كلمة_سر الرقم_السري رقمي_السري
    رمز_المرور رمز_عبور باسورد باسوورد رقم_البطاق رقم_بطاق
    گذرواژ پسورد رمزم پاس_ورڈ پاسورڈ סיסמ קוד_סודי
    पासवर्ड कूटशब्द পাসওয ਪਾਸਵਰਡ પાસવર્ડ ପାସୱାର୍ଡ கடவுச்சொ பாஸ்வேர்ட
    పాస్వర్డ పాస్\u200cవర్డ ಪಾಸ್ವರ್ಡ ಪಾಸ್\u200cವರ್ಡ പാസ്വേ പാസ്\u200cവേ
    รหัสผ่าน รหัสลับ รหัสบัตร พาสเวิร์ด စကားဝှက် ពាក្យសម្ងាត់ የይለፍ_ቃል პაროლ գաղտնաբառ
"""
_EACH = [stem.replace("_", " ") for stem in _STEMS.split()]
_PIN = r"\bpin(?= (?:es|est|ist|lautet|[eéè]|er|är|je|saya|de|d[ao]|del|della)\b.{0,40}\d{4})"

NAMES = {"pin": _PIN} | {stem.lstrip("^"): re.escape(stem).replace(r"\^", r"\b") for stem in _EACH}
"""For each name, a cue that any text with it holds, and its pattern."""
