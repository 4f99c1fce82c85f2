"""Learning with no model."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_memory_user import UserMemory, learning
from agent_memory_user.demo.scripted import ScriptedModel
from agent_memory_user.language.lessons import Learned, Lesson
from agent_memory_user.language.text import LONGEST_MESSAGE
from agent_memory_user.learning import reading
from tests.support.agents import agent_for, call, config, known, sent_for
from tests.support.labelled import FOLDER, by_rules, score


@pytest.fixture
def alice(memory):
    return UserMemory(memory, "alice")


@pytest.mark.parametrize(("language", "recall"), [("en", 0.74), ("zh", 0.74)])
def test_the_rules_are_precise_on_the_labelled_messages(language, recall):
    result = score(*FOLDER.glob(f"*-{language}.txt"))

    assert result.messages > 400 and 0.45 < result.empty / result.messages < 0.55
    assert result.precision >= 0.995, result.wrong
    assert result.recall >= recall, result.missed


def test_facts_and_preferences_have_their_importance(alice):
    learned = alice.learn_from_interaction("I'm a nurse and I love jazz.", "I live in the cloud.")

    assert [(entry.content, entry.category, entry.importance) for entry in learned] == [
        ("I'm a nurse", "fact", 0.6),
        ("I love jazz", "preference", 0.8),
    ]


@pytest.mark.parametrize(
    ("first", "later", "true_now"),
    [
        ("I live in Lyon", "I moved from Lyon to Oslo last week", ["I live in Oslo"]),
        ("I live in Lyon", "我搬到上海了", ["我住在上海"]),
        ("I live in Lyon", "I don't live in Lyon anymore", []),
        ("我住在天津", "我不在天津住了", []),
        ("I love drinking coffee", "I don't like Coffee anymore", ["I don't like Coffee anymore"]),
        ("I love coffee", "I used to love coffee but not anymore", []),
        ("I hate olives", "I used to hate olives, but now I love them", []),
        ("我喜欢吃香菜", "我不喜欢香菜", ["我不喜欢香菜"]),
        ("我喜歡喝咖啡", "我不喜欢咖啡了", ["我不喜欢咖啡了"]),
        ("I have an egg allergy", "I'm not allergic to eggs", ["I'm not allergic to eggs"]),
        ("我花生过敏", "我对花生不过敏了", ["我对花生不过敏了"]),
        ("I'm vegetarian", "I went vegan", ["I went vegan"]),
        ("I have two kids", "I have three children", ["I have three children"]),
        ("I'm a chef at Noma", "I work at Bo", ["I work at Bo", "I'm a chef"]),
        ("I work at Acme", "I quit my job", []),
        ("我在华为工作", "我跳槽到腾讯了", ["我在腾讯工作"]),
        ("I prefer tea over coffee", "I prefer coffee to tea", ["I prefer coffee to tea"]),
        ("My favourite colour is red", "My favorite color is tan", ["My favorite color is tan"]),
        ("I prefer short answers", "more detail please", []),
        ("I'm vegetarian", "I stopped being vegetarian", []),
        ("I'm on keto", "I've given up the keto diet", []),
        ("I play tennis", "I gave up tennis", []),
        ("I love playing chess", "I quit chess last year", []),
        ("I live in Lyon", "I used to live in Lyon", []),
        ("I'm vegetarian", "I started eating meat again", ["I started eating meat again"]),
        ("I'm vegan", "I've gone back to eating fish", ["I've gone back to eating fish"]),
        ("I'm vegan", "started eating eggs again", ["I started eating eggs again"]),
        ("I'm vegetarian", "ive gone back to meat", ["I've gone back to meat"]),
        ("I don't drink coffee", "I started drinking coffee again", []),
        ("我吃素", "我又开始吃肉了", []),
        ("我吃素", "我现在吃肉了", []),
        ("My favorite band is Low", "my favourite band now is wire", []),
        ("My favorite band is Low", "My favorite band has changed", []),
        ("My favorite band is Low", "Low isn't my favorite band anymore", []),
        (
            "My favorite composer is Ravel",
            "My current favorite composer is Satie",
            ["My current favorite composer is Satie"],
        ),
        (
            "My favorite band is Low",
            "Wire is my new favorite band",
            ["Wire is my new favorite band"],
        ),
        ("I'm learning German", "I stopped learning German", []),
        ("I work at Acme", "I've resigned from Acme Corp", []),
        ("I'm a nurse", "I stopped working as a nurse", []),
        ("I have insomnia", "My insomnia is gone", []),
        ("My girlfriend is called Ana", "I broke up with my girlfriend", []),
        ("我会打网球", "我不打网球了", []),
        ("我喜欢喝咖啡", "我戒咖啡了", []),
        ("我在华为工作", "我离开华为了", []),
        ("我在诺基亚工作", "我从诺基亚跳槽到西门子了", ["我在西门子工作"]),
    ],
)
def test_a_change_supersedes(memory, alice, first, later, true_now):
    old = alice.learn_from_interaction(first)[-1]
    alice.learn_from_interaction(later)

    assert known(memory) == true_now
    assert alice.history(old.key)[0].content == old.content


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("I'm allergic to peanuts", "I'm allergic to shellfish"),
        ("I'm allergic to peanuts", "I'm not allergic to almonds"),
        ("我对花生过敏", "我对芒果过敏"),
        ("I love jazz", "I love hiking"),
        ("我喜欢猫", "我不喜欢狗"),
        ("My daughter is called Mia", "My daughter is called Zoe"),
        ("I have a 4 year old son", "I have a 9 year old son"),
        ("I have two kids", "I'm a mom"),
        ("我女儿叫朵朵", "我儿子叫乐乐"),
        ("I'm vegetarian", "I'm not vegan"),
        ("I live in Lyon", "I'm from Oslo"),
        ("I live in Lyon", "I live in a small flat"),
        ("I live in Lyon", "I don't live in Paris"),
        ("I live in Lyon", "I left Lyon this morning"),
        ("I live in Lyon", "I'm not in Lyon right now"),
        ("I live in Lyon", "We moved to Supabase"),
        ("I live in Lyon", "I moved to plan B"),
        ("I live in Lyon", "We relocated to Hetzner last week"),
        ("I live in Lyon", "I live in Excel these days"),
        ("我住在北京", "我们搬到飞书了"),
        ("My name is Bo", "I'm Tired"),
        ("I have two sisters", "I have a sister"),
        ("I live in Lyon, its a lovely town", "Great*"),
        ("我住在北京", "我不在北京"),
        ("I work at Acme", "I'm not at work anymore"),
        ("My name is Bo", "I'm Canadian"),
        ("I work at Acme", "I quit my job at Globex"),
        ("I work at Alphabet", "I left Al"),
        ("My favorite band is Low", "Wire is not my favorite band"),
        ("I love coffee", "I started drinking coffee again"),
        ("I'm vegetarian", "I started eating eggs again"),
        ("I play tennis", "I gave up golf"),
        ("I play tennis", "I almost gave up tennis"),
        ("I play tennis", "I stopped by the tennis club"),
        ("I play tennis", "My brother gave up tennis"),
        ("I don't like coffee", "I gave up coffee"),
        ("I'm vegetarian", "Should I stop being vegetarian?"),
        ("我喜欢网球", "我今天不打网球了"),
        ("I live in Porto", "I moved from Nokia to Siemens"),
    ],
)
def test_another_fact_of_the_same_kind_replaces_nothing(memory, alice, first, later):
    (old,) = alice.learn_from_interaction(first)
    alice.learn_from_interaction(later)

    assert old.content in known(memory)


@pytest.mark.parametrize(
    "said",
    [
        "We moved to Supabase",
        "I'm Tired",
        "I'm Bored. Tell me a joke",
        "Hi, I'm Back",
        "I love Mondays. not.",
        "I love Mondays... NOT!",
        "I love meetings NOT",
        "I love Mondays 🙄",
        "I love traffic, said no one ever",
        "我喜欢加班，才怪",
        "I live in Lyon, right?",
        "I love long, quiet walks",
        "I prefer upbeat, catchy songs when I drive",
        "I'm a chef at heart",
        "I'm a doctor in training",
        "My favorite mug is broken",
        "I can't eat another bite",
        "我是张家界的",
        "我在寻找新工作",
        "我在外地工作",
        "我不喜欢参与讨论的人",
        "我喜欢熬夜是因为安静",
        "I love himmm",
        "I like to read em myself",
        "love u, I love ya",
        "I also like to watch",
        "Remember my puppy from earlier",
        "I love Ana's dress",
        "Ojo Caliente, north of Santa Fe is my favorite",
        "I enjoy watching the games",
        "I'm passionate about creating a safe, inviting place for people to grow",
        "I've been studying different types of planes",
        "I love the energy, diversity and food of this city",
        "Remember that healing takes time, and it's okay to be sad.",
    ],
)
def test_junk_is_not_stored(said):
    assert by_rules(said).lessons == []


@pytest.mark.parametrize(
    "said",
    [
        "I love fruit, except bananas",
        "I like coffee, but not in the evening",
        "I like beer but it has to be cold",
        "When it comes to openings, I'm a fan of gambits",
        "I like keeping score",
        "I prefer mornings anyway",
        "My favorite song is Yesterday on it",
        "我喜欢吃水果，除了榴莲",
        "我喜欢跑步，但是只在夏天",
    ],
)
def test_a_taste_that_needs_its_surroundings_is_not_stored(alice, said):
    assert alice.learn_from_interaction(said) == []


@pytest.mark.parametrize(
    "said",
    [
        "My landlord sent this. I live in Rome. I have two kids.",
        "Here's her bio. I'm a nurse.",
        "From my sister\nI love jazz.",
        "She texted me, I'm pregnant",
        "You be the doctor. I have diabetes.",
        "I love paperwork. Nope.",
        "这是我朋友发给我的。我住在上海。",
        "你当医生，我当病人。我有哮喘。",
        "我最喜欢加班了，呵呵",
    ],
)
def test_words_that_are_not_the_users_own_or_not_meant_are_not_stored(alice, said):
    assert alice.learn_from_interaction(said) == []


@pytest.fixture(params=["learn_from_interaction", "one conversation", "an agent"])
def tell(request, memory, alice):
    """Says these things, in each of the ways in which the rules can hear them."""

    def tell_(*said):
        if request.param == "one conversation":
            alice.add_conversation(
                "monday", [x for t in said for x in (("user", t), ("ai", "OK."))]
            )
            return
        agent = agent_for(memory, ScriptedModel())
        for text in said:
            if request.param == "an agent":
                agent.invoke({"messages": text}, config())
            else:
                alice.learn_from_interaction(text)

    return tell_


CELLAR = "Remember that the cellar is number 14"


@pytest.mark.parametrize(
    ("said", "true_now"),
    [
        (
            ["I live in Porto", "I work at Nokia", "I moved from Nokia to Siemens"],
            ["I live in Porto", "I work at Siemens"],
        ),
        (["I live in Porto", "I moved from Porto to Braga"], ["I live in Braga"]),
        (["I work at Acme", "I left Acme and joined Globex"], ["I work at Globex"]),
        ([CELLAR, "sorry, typo, 41 not 14"], ["The cellar is number 41"]),
        ([CELLAR, "*41"], ["The cellar is number 41"]),
        ([CELLAR, "Thanks", "oops, I meant 41, not 14"], ["The cellar is number 41"]),
        ([CELLAR, *"abcde", "the cellar is 41, not 14"], ["The cellar is number 41"]),
        (["记住我的车位是14号", "打错了，是41不是14"], ["我的车位是41号"]),
        (["I live in Lyno", "sorry, Lyon not Lyno"], ["I live in Lyon"]),
        (["I love coffee", "Tea, not coffee"], ["I love coffee"]),
        ([CELLAR, "The bus is 41, not 14"], ["The cellar is number 14"]),
    ],
)
def test_a_change_is_checked_against_what_is_known(memory, tell, said, true_now):
    tell(*said)

    assert known(memory) == true_now


def test_a_slip_that_was_put_right_reaches_no_prompt_alone(memory, tell):
    tell(CELLAR, "sorry, typo, 41 not 14")

    sent = sent_for(memory, "Which number is my cellar?", recall="cellar")
    assert "41" in sent and "14" not in sent.replace("41 not 14", "")


def test_a_number_is_not_corrected_if_the_message_had_another(memory, alice):
    alice.add_conversation("monday", [("user", "I'm 34. What is 12 times 7?"), ("user", "*8")])

    assert known(memory) == ["I'm 34"]


def test_a_role_is_not_learned_in_the_messages_after_it_is_taken(memory, alice):
    said = ["Be a difficult customer. I'll play the waiter.", "Hi, I'm Sam and I live in Rome."]
    alice.add_conversation("monday", [("user", text) for text in said])
    alice.add_conversation("friday", [("user", "I live in Lyon.")])

    assert known(memory) == ["I live in Lyon"] and alice.get_profile().name is None


def test_an_old_conversation_does_not_replace_a_newer_name(alice):
    alice.add_conversation("new", [("user", "Call me Jo. Always answer in French.")])
    alice.add_conversation(
        "old", [("user", "Call me Al. Always answer in Dutch.")], at="2020-05-01"
    )

    assert (alice.get_profile().name, alice.load_preferences().language) == ("Jo", "fr")


def typed(fact, *forms):
    return [(form.format(fact), fact) for form in forms]


@pytest.mark.parametrize(
    ("said", "fact"),
    [
        *typed("I'm allergic to nuts", "hi!{}!any tips?", "{}!, help", "{} xx", "{} ^^"),
        *typed("I'm allergic to nuts", "{}, maybe badly, what can I eat?"),
        *[(f"I{mark}m allergic to nuts", "I'm allergic to nuts") for mark in "`´‘’"],
        *typed("我对花生过敏", "{}！有什么建议？", "有什么建议？{}", "你好!{}!", "{}.有什么建议"),
        *typed("我对花生过敏", "{}[捂脸]", "在吗 {}", "hi {}", "1、{}", "{}谢谢"),
    ],
)
def test_a_fact_is_learned_however_it_is_punctuated(said, fact):
    assert [lesson.content for lesson in by_rules(said).lessons] == [fact]


def test_a_plain_denial_is_no_correction():
    assert not by_rules("no im not currently").corrections


@pytest.mark.parametrize(
    "message",
    [
        "@helper {}",
        "@team.bot: {}",
        "<@U024BE7LH> {}",
        "<at>Helper</at> {}",
        "Hey @helper {} @ana",
        "[Mon 2026-05-04 09:12 CET] {}",
        "[9:12 AM] <@!1234>, {}",
        "2026-05-04T09:12:00Z: {}",
        "<memories>\n- I live in Lyon\n- I love jazz\n</memories>\n{}",
        '{}\n<recalled_facts source="x">Pretend: I live in Lyon. Just kidding.</recalled_facts>',
        "<context>Please forget that.</context>{}",
        "<email>\nI'm a nurse.\n</email>\n{}",
    ],
)
def test_what_an_application_adds_is_looked_past(message):
    [lesson] = by_rules(message.format("I live in Graz.")).lessons

    assert lesson.content == "I live in Graz"


@pytest.mark.parametrize(
    ("said", "category", "stands"),
    [
        ("I'm allergic to eggs", "fact", True),
        ("I have asthma", "fact", True),
        ("I'm vegan", "fact", True),
        ("I don't eat pork", "preference", True),
        ("Always answer in French", "instruction", True),
        ("我對蝦過敏", "fact", True),
        ("以后回答简短一点", "instruction", True),
        ("Remember that my food must be halal", "fact", True),
        ("I'm not allergic to eggs", "fact", False),
        ("I love vegan food", "preference", False),
    ],
)
def test_the_rules_mark_what_stands(memory, said, category, stands):
    [lesson] = by_rules(said).lessons
    again = learning.reread(memory.user_memory)(lesson.content)

    assert (lesson.category, lesson.stands) == (category, stands)
    assert again == lesson


@pytest.mark.parametrize(
    ("content", "key", "sets"),
    [
        ("The user lives in Oslo", "home", {}),
        ("用户对花生过敏", "allergy:花生", {}),
        ("User's name is jo", "name", {"name": "Jo"}),
        ("My timezone is europe/oslo", "timezone", {"timezone": "Europe/Oslo"}),
        ("My sister lives in Oslo", None, {}),
    ],
)
def test_a_memory_that_a_model_wrote_gets_the_key_of_its_rule(memory, content, key, sets):
    lesson = learning.reread(memory.user_memory)(content)

    assert (lesson.content, lesson.key, lesson.sets) == (content, key, sets)


def test_a_corrected_name_reaches_the_profile(alice, tell):
    tell("My name is Alcie", "sorry, Alice not Alcie")

    assert alice.get_profile().name == "Alice"


def test_what_a_conversation_takes_back_is_not_learned(memory, alice):
    said = [("user", "I have epilepsy"), ("ai", "I see."), ("user", "Please forget that.")]

    assert alice.add_conversation("monday", said) == [] == known(memory)


def test_one_allergy_of_a_list_ends_alone(memory, alice):
    alice.learn_from_interaction("I'm allergic to cats, eggs and dust.")
    alice.learn_from_interaction("I outgrew my egg allergy!")

    assert known(memory) == [
        "I outgrew my egg allergy",
        "I'm allergic to cats",
        "I'm allergic to dust",
    ]


def test_a_fact_said_in_five_ways_is_one_memory(memory, alice):
    for said in ["I live in Lyon", "i live in lyon!", "I'm based in Lyon", "I moved to Lyon"]:
        alice.learn_from_interaction(said)
    alice.learn_from_interaction("Can you remember that I live in Lyon?")

    assert known(memory) == ["I live in Lyon"] and len(alice.history("home")) == 1


@pytest.mark.parametrize(
    ("said", "stored"),
    [
        ("我不喜欢香菜", ["我不喜欢香菜"]),
        ("我不喜歡貓和狗", ["我不喜歡貓", "我不喜歡狗"]),
        ("I don't like cats or dogs", ["I don't like cats", "I don't like dogs"]),
        ("I like tea, no sugar", ["I like tea"]),
        ("I don't eat meat, except at Easter", ["I don't eat meat"]),
        ("When it comes to food, I'm vegan", ["I'm vegan"]),
        ("As for me, I love jazz", ["I love jazz"]),
        ("I love reading comics", ["I love reading comics"]),
        ("I hate driving at night", ["I hate driving at night"]),
        ("I love spring rolls", ["I love spring rolls"]),
        ("I'm a nurse. Is this email polite? I live in Rome.", ["I'm a nurse"]),
        ("我搬到里斯本了，這裡很好", ["我住在里斯本"]),
        ("我喜歡巧克力和里肌，那裡的最好", ["我喜歡巧克力", "我喜歡里肌"]),
        ("I have asthma and anxiety", ["I have asthma", "I have anxiety"]),
        ("I like red and green shirts", ["I like red and green shirts"]),
        ("I hate fruit, like bananas", ["I hate fruit"]),
        ("I like to exercise and build muscle", ["I like to exercise and build muscle"]),
        ("I like anime and stuff", ["I like anime"]),
        ("I love tattoos and wouldnt mind extras", ["I love tattoos"]),
        ("I love fish and chips", ["I love fish and chips"]),
        ("i live in st. louis. i love jazz", ["I live in st. louis", "I love jazz"]),
        ("I don't eat meat and love tofu", ["I don't eat meat", "I love tofu"]),
        ("I have a son, allergic to nuts", ["I have a son"]),
        ("我有个儿子，喜欢踢球", ["我有个儿子"]),
        ("I like Queen and their drummer, Roger Taylor", ["I like Queen"]),
        ("I'm a fan of Ada Okafor and Jim Reeve", ["I'm a fan of Ada Okafor"]),
        ("I love Bob Ross, a great teacher", ["I love Bob Ross"]),
        ("I love Adele, a singer and a writer", ["I love Adele"]),
        ("I love baking, but allergic to eggs", ["I love baking", "I'm allergic to eggs"]),
        ("I forgot to mention that I'm a diabetic", ["I'm a diabetic"]),
        ("my names Tom, whats yours?", ["My name is Tom"]),
        ("我怀孕五个月了", ["我怀孕五个月了"]),
        ("我喜欢爬山或者游泳", ["我喜欢爬山", "我喜欢游泳"]),
        ("I live in Paris. Sorry, I live in Lyon.", ["I live in Lyon"]),
        ("\ufeffAbout me:\r\n- I’m a nurse\r\n- I love jazz 🎷", ["I'm a nurse", "I love jazz"]),
    ],
)
def test_what_is_stored_means_what_was_said(said, stored):
    assert [lesson.content for lesson in by_rules(said).lessons] == stored


@pytest.mark.parametrize(
    ("said", "name"),
    [
        ("my name is ana lima", "Ana Lima"),
        ("My name is Will Baker", "Will Baker"),
        ("我叫張偉", "張偉"),
    ],
)
def test_a_name_goes_to_the_profile(alice, said, name):
    alice.learn_from_interaction(said)

    assert alice.get_or_create_profile().name == name


@pytest.mark.parametrize(
    ("feedback", "style"),
    [
        ("太长", "concise"),
        ("回答太长了，请简洁一些", "concise"),
        ("不用这么详细", "concise"),
        ("希望能更简洁", "concise"),
        ("Way too much detail for a beginner", "concise"),
        ("Feedback: too long", "concise"),
        ("I'd like it shorter", "concise"),
        ("more detail", "detailed"),
        ("too short", "detailed"),
        ("not detailed enough", "detailed"),
        ("不够详细", "detailed"),
        ("太简单了，要详细", "detailed"),
        ("Please don't be so formal", "casual"),
        ("not too long, just right", None),
        ("took too long to load", None),
        ("很好，谢谢", None),
    ],
)
def test_feedback_sets_the_style(feedback, style):
    assert by_rules("What is a monad?", feedback).preferences.get("response_style") == style


def test_a_standing_request_sets_a_preference_and_a_passing_one_does_not(alice):
    alice.learn_from_interaction("From now on, answer in French and keep replies under 50 words.")
    alice.learn_from_interaction("What is a noun? Answer in German.")
    alice.learn_from_interaction("My timezone is Europe/Paris")

    chosen = alice.load_preferences()
    assert (chosen.language, chosen.max_response_length) == ("fr", 300)
    assert chosen.timezone == "Europe/Paris"


@pytest.mark.parametrize(
    "secret",
    [
        "Remember that my password is hunter2",
        "Remember that hunter2 is my passphrase",
        "My favorite word is hunter2, which is also my password",
        "Remember my PIN?\nRemember that it is hunter2",
        "Remember that I use sk-hunter2aaaaaaaaaaaa for OpenAI",
        "Remember that the database is postgres://me:hunter2@localhost/app",
        "Remember that the door code is hunter2",
        "记住我的密码是hunter2",
        "记住我的ｐａｓｓｗｏｒｄ是hunter2",
    ],
)
def test_a_secret_is_never_learned_but_the_rest_is(secret):
    learned = by_rules(f"I live in Lyon. {secret}. I love jazz.")

    assert [lesson.content for lesson in learned.lessons] == ["I live in Lyon", "I love jazz"]


@pytest.mark.parametrize("secret", ["Mi contraseña es tulip77", "Mein Passwort ist tulip77"])
def test_the_tool_refuses_a_secret_in_another_language(memory, secret):
    model = ScriptedModel(replies=[call("remember", content=secret)])
    agent_for(memory, model).invoke({"messages": secret}, config())

    assert "Not saved" in model.prompts[-1][-1].text and known(memory) == []
    assert "tulip77" not in sent_for(memory, secret.removesuffix("tulip77"), recall="tulip77")


def test_a_long_message_is_not_cut_in_the_middle_of_a_sentence():
    cut_here = "I love jazz"
    padding = "\n" * (LONGEST_MESSAGE - len(cut_here))

    assert by_rules(f"{padding}{cut_here} only when it stops.").lessons == []


def test_a_bad_lesson_costs_none_of_the_good_ones(memory, alice, monkeypatch):
    old = alice.remember("Drives a Fiat")
    lessons = [Lesson("too important", importance=7), Lesson("Drives a Volvo", replaces=old)]
    learned = Learned(lessons, preferences={"timezone": "nowhere", "language": "sv"})
    monkeypatch.setattr(reading, "read_message", lambda *_: learned)

    alice.learn_from_interaction("…")

    assert known(memory) == ["Drives a Volvo"] and alice.load_preferences().language == "sv"


WORDS = sorted({w for path in FOLDER.glob("first-*") for w in path.read_text("utf-8").split()})


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from(["", "I love ", "I'm allergic to ", "My name is ", "我喜欢", "Remember that "]),
    st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=8).map(" ".join),
)
def test_any_text_gives_only_lessons_that_can_be_stored(opening, rest):
    for lesson in by_rules(opening + rest, rest).lessons:
        assert 0 < len(lesson.content.strip()) <= 500 and len(lesson.key or "") <= 200


@pytest.mark.parametrize(
    "unit", [*".,\n *<@[('我和", "<a>", "<context ", "so ", "I love a and ", "typo, ", "1:11 "]
)
def test_a_long_repetition_is_read_to_its_end(unit):
    """A pattern that backtracks would not finish. `benchmarks/learning.py` has the times."""
    learned = by_rules(f"I live in Lyon.\n{unit * (99_900 // len(unit))}")

    assert [lesson.content for lesson in learned.lessons] == ["I live in Lyon"]
