import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_memory.search import characters, keywords, matches, terms


def corpus_of(db, bodies):
    index = db.index("i")
    rows = [("s", n, text, None, None) for n, text in enumerate(index.prepare_many(bodies))]
    db.write(lambda tx: index.put_many(tx, rows))
    return db.read(lambda tx: index.corpus(tx, "s"))


def found(db, bodies, question):
    corpus_of(db, bodies)
    index = db.index("i")
    query = index.prepare(question, query=True)
    return [bodies[n] for n, _ in db.read(lambda tx: index.search(tx, "s", query))]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Peanuts", "peanut"),
        ("bought", "buying"),
        ("went", "goes"),
        ("children", "child"),
        ("thoughts", "thought"),
        ("CAFÉ", "cafe"),
        ("cafe\u0301", "caf\u00e9"),
        ("ＰＹＴＨＯＮ３", "python3"),
        ("Straße", "strasse"),
        ("don’t", "don't"),
        ("user_id", "user-id"),
        ("ｶﾞｽ", "ガス"),
        ("Казань", "Казани"),
        ("красивый", "красивая"),
        ("ёлка", "елки"),
        ("ΑΘΗΝΑ", "Αθήνας"),
        ("الكتاب", "كِتَاب"),
        ("किताब", "किताबें"),
        ("Երևան", "Երևանում"),
        ("புத்தகம்", "புத்தகங்கள்"),
        ("שָׁלוֹם", "שלום"),
        ("ולבוטנים", "בוטנים"),
        ("وأحمد", "احمد"),
        ("\u06a9\u06cc\u0634", "\u0643\u064a\u0634"),  # On a Persian and an Arabic keyboard.
        ("ज़रूरी", "जरूरी"),
        ("पाँच", "पांच"),
        ("۴۱۲ ४१२ ๔๑๒", "412 412 412"),
        ("pass\u00adport", "\u200fpassport"),
        ("1\ufe0f\u20e3", "1"),
    ],
)
def test_spellings_of_one_word_give_the_same_terms(one, other):
    assert terms(one) == terms(other) != []


@pytest.mark.parametrize(
    ("one", "other"),
    [("won't", "win"), ("don't", "Don"), ("C++", "C#"), ("C#", "C"), ("काम", "कीमा")],
)
def test_other_words_share_no_term(one, other):
    assert set(terms(one)).isdisjoint(terms(other))


@pytest.mark.parametrize(
    ("written", "old", "typed"),
    [
        ("Я живу в Казани", "я живу в казани", "Казань"),
        ("Красивый город", "красивыи город", "красивая"),
        ("עברנו לחיפה", "עברנו לחיפה", "חיפה"),
        ("شماره ۱۲۳۴", " شمار ۱۲۳۴", "1234"),
        ("pass\u00adport", "pass port", "passport"),
        ("አዲስ", "አዲስ", "በአዲስ"),
        ("ຂ້ອຍແພ້ຖົ່ວດິນຫຼາຍ", "ຂ ອຍແພ ຖ ວດ ນຫ າຍ", "ຖົ່ວດິນ"),
    ],
)
def test_terms_that_an_earlier_release_stored_are_made_again(db, written, old, typed):
    corpus_of(db, [written])
    db.write(lambda tx: tx.execute("UPDATE search_documents SET terms = ?", (old,)))
    db.catalog.forget()
    index = db.index("i")
    assert db.read(lambda tx: index.search(tx, "s", index.prepare(typed))) == [(0, 1.0)]


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        *(("KIRMIZI", "Kırmızı"), ("istanbul", "İstanbul"), ("lodzi", "Łodzi")),
        *(("tromso", "Tromsø"), ("dokovic", "Đoković"), ("oeuvre", "Œuvre"), ("thor", "Þór")),
    ],
)
def test_a_letter_with_a_stroke_or_no_dot_matches_the_plain_one_in_old_data_too(db, typed, written):
    assert terms(typed) == terms(written)
    corpus_of(db, [written])
    old = terms(written)[0] if written == "İstanbul" else written.casefold()
    db.write(lambda tx: tx.execute("UPDATE search_documents SET terms = ?", (old,)))
    db.catalog.forget()
    index = db.index("i")
    assert db.read(lambda tx: index.search(tx, "s", index.prepare(typed))) == [(0, 1.0)]


def test_words_that_begin_alike_can_be_counted_together(db):
    corpus = corpus_of(db, ["kedimizin", "kediler", "ked", "kedi7", "kenar"])
    assert corpus.counts(["kedim"])[1].tolist() == []
    assert sorted(corpus.counts(["kedim"], alike=True)[1].tolist()) == [0, 1]


def test_so_can_words_whose_vowels_are_marks(db):
    corpus = corpus_of(db, ["আমি ঢাকায় থাকি", "ঢাকার রাস্তা", "আমি ঢোল বাজাই"])
    assert sorted(corpus.counts(terms("ঢাকা"), alike=True)[1].tolist()) == [0, 1]


def test_a_character_keeps_its_marks():
    assert terms("ถั่วดี") == ["ถั่", "ว", "ดี", "ถั่ว", "วดี"]
    assert [len(characters(term)) for term in ("ถั่", "ถั่ว", "咖啡", "და", "ok")] == [1, 2, 2, 0, 0]


def test_unspaced_text_gives_characters_and_pairs_beside_words():
    assert terms("用Python写代码") == ["用", "python", "写", "代", "码", "写代", "代码"]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.text("acft won'+#_-9Z", max_size=20))
def test_ascii_splits_alike_beside_other_scripts(text):
    assert terms(f"{text} 猫") == [*terms(text), "猫"]


def test_words_keep_their_stems_among_more_than_are_remembered():
    numbers = [str(number) for number in range(60_000)]

    assert terms(" ".join(["running", *numbers, "running"])) == ["run", *numbers, "run"]


def test_a_very_long_word_is_cut():
    assert terms("7" * 10_000) == terms("7" * 10_000 + " é")[:1] == ["7" * 64]


def test_common_words_are_keywords_only_when_there_is_no_other():
    assert keywords(terms("What doesn't she like about the tea, the tea?")) == ["like", "tea"]
    assert keywords(terms("The Who")) == ["the", "who"]


@pytest.mark.parametrize(
    ("question", "wanted", "others"),
    [
        ("咖啡", "我喜欢喝咖啡", ["我喜欢咖喱"]),
        ("工程师", "我是软件工程师", ["我是老师，工作很忙"]),
        ("上海", "我住在上海", ["早上去了海边"]),
        ("成都", "我住在成都", ["项目都完成了"]),
        ("过敏", "我对花生过敏", ["我用敏捷开发"]),
        ("喝茶", "我常喝绿茶", ["我常喝咖啡"]),
        ("我的猫", "猫叫咪咪", ["我的车是红的"]),
        ("ถั่ว", "ฉันแพ้ถั่วลิสง", ["วันนี้ไปถึงบ้าน"]),
        ("ຖົ່ວ", "ຂ້ອຍແພ້ຖົ່ວດິນ", ["ຂ້ອຍໄປວຽງຈັນ"]),
        ("မြေပဲ", "မြေပဲနဲ့မတည့်ဘူး", ["မိုးပြာရောင်ကြိုက်တယ်"]),
        ("ភ្នំពេញ", "ម្តាយខ្ញុំរស់នៅភ្នំពេញ", ["ខ្ញុំនៅផ្ទះ"]),
    ],
)
def test_a_short_unspaced_word_does_not_find_words_that_share_a_character(
    db, question, wanted, others
):
    assert found(db, [wanted, *others], question) == [wanted]


def test_scores_are_those_of_bm25(db):
    corpus = corpus_of(db, ["tea tea milk", "tea", "rain rain rain rain rain"])
    hits = matches([corpus], db.index("i").prepare("tea with milk"))
    tea, milk = math.log(1 + 1.5 / 2.5), math.log(1 + 2.5 / 1.5)
    expected = [tea * 2 / (2 + 1.5) + milk / (1 + 1.5), tea / (1 + 1.5 * (0.5 + 0.5 / 3)), 0]
    assert hits.bm25() == pytest.approx(expected)
    assert list(hits.coverage()) == [2, 1, 0]


def test_text_with_no_words_is_neither_found_nor_a_fault(db):
    assert found(db, ["?!", "🙂"], "tea") == found(db, ["tea"], "?!") == []
