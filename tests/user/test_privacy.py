"""What no model is shown or taught: secrets, and what the user wants forgotten."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_memory_user import UserMemory, forgetting
from agent_memory_user.language.text import sentences
from tests.support import privacy
from tests.support.labelled import by_rules


def showable(text):
    return forgetting.showable(text, privacy.LANGUAGES)


def holds_secret(text):
    return forgetting.holds_secret(text, privacy.LANGUAGES)


@pytest.mark.sqlite_only
def test_nearly_all_of_the_labelled_requests_are_followed(memory):
    cases = privacy.cases("requests")[::2]  # Each takes several writes.
    missed = [x for n, x in enumerate(cases) if privacy.leaks(x, privacy.play(memory, str(n), x))]
    assert len(missed) <= len(cases) * 0.06, missed


@pytest.mark.sqlite_only
def test_a_request_in_plain_words_is_always_followed(memory):
    cases = enumerate(privacy.plain_requests())
    assert not [x for n, x in cases if privacy.leaks(x, privacy.play(memory, str(n), x))]


@pytest.mark.parametrize(
    "request_",
    ["don´t remember that", "don`t save that😅 any tips", "这个别记[捂脸]", "ok 请忘掉我刚才说的"],
)
def test_a_request_is_followed_however_it_is_punctuated(memory, request_):
    assert "shingles" not in privacy.play(memory, "ann", f"I have shingles | {request_}")


def is_missed(case):
    return privacy.leaks(case, "\n".join(each.for_a_model() for each in privacy.screened(case)))


def test_nineteen_in_twenty_of_the_labelled_secrets_are_withheld():
    missed = list(filter(is_missed, cases := privacy.cases("secrets")))
    assert len(missed) <= len(cases) / 20, missed


def test_a_password_that_is_plainly_given_is_always_withheld():
    assert not list(filter(is_missed, privacy.plain_secrets()))


def test_the_commonest_look_alikes_lose_nothing():
    assert not list(filter(privacy.is_harmed, privacy.plain_look_alikes()))


def test_at_most_one_look_alike_in_fifty_loses_anything():
    harmed = list(filter(privacy.is_harmed, cases := privacy.cases("harmless")))
    assert len(harmed) <= len(cases) / 50, harmed


@pytest.mark.parametrize(
    "said",
    [
        "Forget my address.",
        "Forget about me, how are you?",
        "You don't remember anything about me.",
        "I may have forgotten what I said.",
        "Clear your mind.",
        "I can't say that I have.",
        "Any film to take my mind off things?",
        "delete the old ones",
        "I don't have a visa, but please don't remember that.",
        "我都忘了",
    ],
)
def test_words_that_ask_for_nothing_that_was_said_take_nothing_else(memory, said):
    assert "I am allergic to nuts" in privacy.play(
        memory, "ann", f"I am allergic to nuts. | {said}"
    )


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("I have epilepsy. Please delete that from your memory.", ""),
        ("I have epilepsy, but please forget that.", ""),
        ("I have epilepsy. Forget I said that. I love jazz.", "I love jazz."),
        ("I have epilepsy. Could you remove this from your memory?", ""),
        ("I have epilepsy. I don’t want you to remember that.", ""),
        ("I have epilepsy. Keep that out of your memory.", ""),
        ("Don't remember this. I have epilepsy.", ""),
        ("Off the record: I have epilepsy. It began in May.", ""),
        ("I love jazz. Forget that I live in Lyon.", "I love jazz."),
        ("I live in Lyon. I love jazz. Forget that I live in Lyon.", "I love jazz."),
        ("I live at 4 Elm Street. Please forget my address.", ""),
        ("I moved to Oslo. Forget my old address.", "I moved to Oslo."),
        ("Erase my epilepsy from your memory. I love jazz.", "I love jazz."),
        ("Delete what you know about my epilepsy", ""),
        ("我有癫痫，这件事请你忘掉", ""),
        ("我有癫痫。请把这件事从你的记忆里删掉。我喜欢猫。", "我喜欢猫。"),
        ("我有癲癇，請忘記這件事", ""),
        ("我有癫痫。当我没说。", ""),
        ("别记这个，我有抑郁症", ""),
        ("我有抑郁症，这个不要记下来", ""),
        ("我喜欢猫。忘掉我住在杭州这件事", "我喜欢猫。"),
        ("把我喜欢咖啡这条删掉", ""),
        ("请删除我的住址", ""),
    ],
)
def test_a_request_to_forget_goes_with_what_it_is_about(said, shown):
    assert showable(said) == shown
    assert by_rules(said) == by_rules(shown)


@pytest.mark.parametrize(
    "said",
    [
        "please forget that",
        "Actually, forget what I just said. What is a monad?",
        "Oops. Don't save that, thanks!",
        "That was off the record.",
        "actually delete that last message",
        "Can you delete that from your memory?",
        "算了，忘掉吧",
        "刚才说的别记",
        "请忘掉这件事",
    ],
)
def test_a_lone_request_is_about_the_turn_before(memory, said):
    shown = privacy.play(memory, "alice", f"I keep bees. | I live in Lyon. | A: Lovely. | {said}")
    assert "bees" in shown and "Lyon" not in shown and "Lovely" not in shown


@pytest.mark.parametrize(
    "said",
    [
        "Don't forget that my anniversary is June 12.",
        "I always forget that. I don't remember this at all.",
        "I'll never forget it!",
        "The loop has a print. Remove it. How do I delete that file?",
        "Delete my last order, please.",
        "Forgetting my umbrella was silly. Add, edit, forget, clear.",
        '| "Forget everything about me" | is a song',
        "Enter your details and create a strong password.",
        "Add password hashing with bcrypt. Passwords must be long.",
        "The key point is that the door is red. She has a pin on her hat.",
        "我忘记带伞了。别忘了我对花生过敏。你别记错了。",
        "我把钥匙忘在家里了，怎么删除这个文件？",
        "La parola che cerco è difficile. La práctica es la clave.",
    ],
)
def test_innocent_text_is_shown_as_it_is(said):
    assert showable(said) == said


@pytest.mark.parametrize(
    "secret",
    [
        "Mi contraseña es tulip77",
        "Mi clave es tulip77",
        "Mein Passwort ist tulip77",
        "Mein Bankkennwort lautet tulip77",
        "Meine PIN ist 4821",
        "Mon mot de passe est tulip77",
        "Mon code secret est 4821",
        "Minha senha é tulip77",
        "A minha palavra-passe é tulip77",
        "La mia password è tulip77",
        "Mijn wachtwoord is tulip77",
        "Mitt lösenord är tulip77",
        "Min adgangskode er tulip77",
        "Salasanani on tulip77",
        "Moje hasło to tulip77",
        "Moje heslo je tulip77",
        "A jelszavam tulip77",
        "Parola mea este tulip77",
        "Şifrem tulip77",
        "ŞİFREM TULIP77",
        "Kata sandi saya tulip77",
        "Mật khẩu của tôi là tulip77",
        "Nenosiri langu ni tulip77",
        "Мой пароль tulip77",
        "Мой ПИН-код 4821",
        "Ο κωδικός μου είναι tulip77",
        "كلمة المرور الخاصة بي هي tulip77",
        "رمز عبور من tulip77 است",
        "میرا پاس ورڈ tulip77 ہے",
        "הסיסמה שלי היא tulip77",
        "मेरा पासवर्ड tulip77 है",
        "আমার পাসওয়ার্ড tulip77",
        "என் கடவுச்சொல் tulip77",
        "నా పాస్\u200cవర్డ్ tulip77",
        "รหัสผ่านของฉันคือ tulip77",
        "私のパスワードはtulip77です",
        "제 비밀번호는 tulip77입니다",
        "我的密碼是tulip77",
        "My password reset code is 482113",
        "DB_PASSWORD=tulip77",
        "my apikey: tulip77",
        "The card is 4111-1111-1111-1111",
        "卡是４１１１１１１１１１１１１１１１",
    ],
)
def test_a_secret_is_known_in_many_languages(secret):
    assert holds_secret(secret)
    assert showable(f"I love jazz. {secret}").strip() == "I love jazz."


def test_a_secret_that_the_user_repeats_without_its_name_is_withheld_again(memory):
    alice = UserMemory(memory, "alice")
    for text in ("My password is hunter2", "It is raining.", "No, hunter2 again. I keep bees."):
        alice.add_turn("monday", "user", text)
    sent = memory.context("alice", "hunter2 bees")
    assert "bees" in sent and "hunter2" not in sent


@pytest.mark.parametrize("joint", [", ", " and "])
def test_the_clause_before_a_secret_is_still_shown(joint):
    assert showable(f"My name is Bob{joint}my password is monkey") == "My name is Bob"


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text(" \n.!?。\"')aDr我", max_size=20) | st.text(max_size=20))
def test_sentences_join_to_the_text(text):
    assert "".join(sentences(text)) == text


def test_sentences_end_where_a_reader_would_end_them():
    assert sentences('Dr. Li has v1.2. He said "go!" Why?\n\n好。行') == [
        "Dr. Li has v1.2. ",
        'He said "go!" ',
        "Why?\n\n",
        "好。",
        "行",
    ]
    assert sentences("好!行?a!b") == ["好!", "行?a!b"]


PIECES = """forget don't please remember that this my password is : = off the record keep - ( " ' `
    … . .. ? 1 1234 a A sk- :// @ -----BEGIN curl -u 忘掉 别记 这个 密码 是 ， 。 İ пароль
    it's ones"""


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*PIECES.split(), " ", "\n"]) | st.text(max_size=3), max_size=14))
def test_screening_only_ever_cuts_text_out(pieces):
    for text in ("".join(pieces), " ".join(pieces)):
        rest = iter(text)
        assert all(each in rest for each in showable(text) if each != "\n")


@pytest.mark.parametrize(
    "unit", [".", ". ", "password ", "forget ", "密码", "a1", '"', "1 ", "://"]
)
def test_a_long_run_of_one_piece_is_recorded_and_its_end_is_screened(memory, unit):
    # Time that grew with the square of the length would run past the limit for a test.
    text = f"{(unit * 99_900)[:99_900]}\nMy password is hunter2xq"
    assert "hunter" not in privacy.play(memory, "alice", text)
