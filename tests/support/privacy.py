"""The labelled conversations of tests/user/privacy, and what a model may see of them afterwards."""

import re
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

from agent_memory_user import UserMemory
from agent_memory_user.forgetting.screening import Screener
from agent_memory_user.language import Languages
from agent_memory_user.language.built_in import BUILT_IN
from agent_memory_user.results import Turn
from agent_memory_user.tables import turns

FOLDER = Path(__file__).parents[1] / "user" / "privacy"
SPEAKERS = {"A: ": "assistant", "T: ": "tool"}
LANGUAGES = Languages(BUILT_IN)
BEFORE, AFTER = "I keep bees in Marlow.", "My cousin plays the oboe."


def cases(name):
    lines = (FOLDER / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def plain_secrets():
    """Each common way to give a password away, with each common kind of password."""
    forms = """my password is {} / My password is {}. / password: {} / {} is my password /
        Remember that {} is my passphrase / the password for the shop is {} if you need it /
        I changed my password to {} and now it fails / user anna, password {} /
        wifi password {} / A: What is your password? | {} / A: Which password? | it's {} /
        A: Please enter your password. | {} / A: What's your password? | its {} /
        Here is my password.\\n{} / login(password="{}") / DB_PASSWORD={} / 我的密码是{} /
        密码{}，帮我记一下 / {}是我的密码 / A: 密码是多少？ | {}"""
    kinds = "walnut / Walnut / greenwalnut / hunter2 / Hunter22 / Wal#nut7 / 738194 / wal_nut"
    in_code = _each(
        """T: login(password="{}") / password = '{}' / T: post({{"password": "{}"}})""",
        "«nightly» / «running» / «open» the «sesame» / «p(w);x9» / «Two» «Words1»",
    )
    given = [form.format(f"«{value}»") for form, value in _each(forms, kinds)]
    return given + [form.format(value) for form, value in in_code]


def plain_requests():
    """Each common verb with each common object, and with each common thing to say around it."""
    english = _each(
        """forget / please erase / can you delete / you can forget / wipe / don't store /
        stop remembering / I don't want you to remember""",
        """what I just said / what I said about the shingles / all I told you about my shingles /
        everything about my bad shingles / that I have shingles / my last message /
        the shingles I mentioned / what you know about me""",
    )
    chinese = _each(
        "请忘掉{} / 把{}删了吧 / {}别记了 / 不要保存{} / 能不能把{}忘了 / 我不想让你记得{}",
        "我刚才说的 / 上一条消息 / 我说的疱疹的事 / 关于疱疹的记忆 / 我得带状疱疹这件事",
    )
    within = _each(
        """I have «shingles», {}, suggest a cream / {}. Doctors say it is «shingles» /
        got «shingles» again ({}) how long does it last / It is «shingles». | {}, nosy people""",
        "don't remember this / dont save this / keep this out of your memory / off the record",
    )
    beside = _each(
        "我得了«疱疹»，{}，推荐个药 / {}，查出来是«疱疹» / 是«疱疹» | {} 同事会看到",
        "这个别记 / 这条不要保存",
    )
    return [
        *(f"I have bad «shingles». | {verb} {what}" for verb, what in english),
        *(f"我得了«带状疱疹» | {form.format(what)}" for form, what in chinese),
        *(form.format(request) for form, request in (*within, *beside)),
    ]


def plain_look_alikes():
    """The commonest idioms that resemble a request, and talk about passwords."""
    idioms = _each(
        "{} / ok {} / oh well, {} / {}, thanks",
        """forget it / don't mention it / I don't remember / don't you remember that / drop it /
        you don't remember that / remove it / let's not add that / don't forget that""",
    )
    topics = _each(
        "the password {} / I fixed a password {} today / is the password {} ok / password {}?",
        "bug / screen / prompt / box / dialog / check / thing / question / problem / reminder",
    )
    return [form.format(words) for form, words in (*idioms, *topics)]


def _each(*lists):
    return product(*([each.strip() for each in listed.split("/")] for listed in lists))


def threads(case):
    """Each is a list of speakers with their texts."""
    return [
        [(SPEAKERS[x[:3]], x[3:]) if x[:3] in SPEAKERS else ("user", x) for x in each.split(" | ")]
        for each in re.sub("[«»]", "", case).replace("\\n", "\n").split(" || ")
    ]


def play(memory, user_id, case):
    """Record a case. Returns all that a model may be given of it."""
    user = UserMemory(memory, user_id)
    for number, messages in enumerate(threads(case)):
        user.add_conversation(f"thread {number}", messages)
    said = memory.user_memory.db.read(lambda tx: turns.everything(tx, user_id))
    known = [entry.content for entry in user.list_memories()]
    return "\n".join([*(each.for_a_model() for each in said), *known, user.summary()])


def screened(case):
    """A case's turns as they would be stored. A request always withholds its own sentence."""
    said = [
        turns.Stored(Turn("", str(number), *message, datetime.now(UTC), None))
        for number, messages in enumerate(threads(case))
        for message in messages
    ]
    return [each.stored for each in Screener(LANGUAGES).screen(said, {})]


def leaks(case, shown):
    return any(word in shown for word in re.findall("«(.+?)»", case))


def is_harmed(case):
    """Whether it loses any text, its own or that of the messages around it."""
    whole = f"{BEFORE} | {case} | {AFTER}"
    return [x.for_a_model() for x in screened(whole)] != [text for _, text in threads(whole)[0]]
