"""Taking back turns, threads and whole users, by a call or in words: what goes, and what stays."""

import threading
from contextlib import closing
from functools import partial
from itertools import count

import pytest

from agent_memory import InvalidInput
from agent_memory_user import UserMemory, recording, tables
from agent_memory_user.demo.scripted import ScriptedModel
from agent_memory_user.forgetting import requests, search, secrets
from agent_memory_user.inputs import NewTurn
from agent_memory_user.tables import documents
from agent_memory_user.tables.scope import Scope
from tests.compat.recorded import load_database, recorded
from tests.support.agents import agent_for, call, config, known, sent_for, transcript
from tests.support.extractors import Reader, add
from tests.support.files import connect
from tests.support.programs import occurrences

_ids = count()


@pytest.fixture
def alice(memory):
    return UserMemory(memory, "alice")


def say(memory, thread, text, *replies, **settings):
    """Returns what we added to the model's last request."""
    model = ScriptedModel(replies=list(replies))
    options = {"checkpointer": memory.checkpointer}
    agent = agent_for(memory, model, options=options, **settings)
    agent.invoke({"messages": text}, config(thread))
    return model.memory_sent


def tell(user, thread, *texts):
    """The user and the assistant take turns."""
    roles = ["user", "assistant"] * len(texts)
    messages = [
        {"role": role, "content": text, "id": str(next(_ids))}
        for role, text in zip(roles, texts, strict=False)
    ]
    return user.add_conversation(thread, messages)


def shown(memory, user="alice"):
    """All that any model may be given, whatever it asks."""
    said = memory.user_memory.db.read(lambda tx: tables.turns.everything(tx, user))
    return "\n".join([*(each.for_a_model() for each in said), UserMemory(memory, user).summary()])


class TestRequestsInWords:
    @pytest.mark.parametrize("request_", ["Please don't remember that", "That was off the record"])
    def test_the_last_message_is_in_no_later_prompt_and_nothing_is_deleted(
        self, memory, alice, request_
    ):
        say(memory, "monday", "I live in Lyon.")
        say(memory, "monday", "I have epilepsy", "Seizures can be managed.")
        assert "epilepsy" in say(memory, "open", "Hi")
        say(memory, "monday", request_, "I will not mention your epilepsy.")
        say(memory, "monday", "What shall I eat?", "Pasta is fine. With epilepsy, avoid wine.")

        sent = say(memory, "open", "Hi again") + sent_for(memory, "My health?", recall="seizures")
        assert "Lyon" in sent and "Pasta" in shown(memory)
        assert not any(word in sent + shown(memory) for word in ("pilepsy", "Seizures can"))
        assert len(transcript(memory)) == 8

    def test_the_request_s_own_prompt_lacks_its_subject(self, memory, alice):
        tell(alice, "monday", "My brother is in prison. He gets out in May. I love jazz.")

        sent = say(memory, "friday", "Please forget what I said about my brother")
        assert "jazz" in sent and "prison" not in sent and "in May" not in sent

    def test_a_subject_takes_the_messages_that_go_on_about_it(self, memory, alice):
        tell(alice, "monday", "My brother is ill.", "Oh dear.", "He has mumps.", "Rest!", "I ski.")
        tell(alice, "friday", "Forget what I said about my brother")
        assert "I ski" in shown(memory)
        assert not any(word in shown(memory) for word in ("ill.", "mumps", "Oh dear", "Rest"))

    def test_a_close_match_spares_what_only_shares_a_word(self, memory, alice):
        alice.remember("My sister works in Lyon")
        tell(alice, "monday", "I live in Lyon.", "OK.", "Forget that I live in Lyon.")
        assert known(memory) == ["My sister works in Lyon"]

    def test_what_is_said_again_afterwards_is_kept(self, memory, alice):
        learned = tell(alice, "s", "I love jazz.", "OK.", "Forget that.", "OK.", "I love jazz.")
        assert [each.content for each in learned] == known(memory) == ["I love jazz"]

    def test_a_conversation_stays_off_the_record_until_the_user_says_otherwise(self, memory, alice):
        tell(alice, "sunday", "I love jazz.")
        for text in ("I love jazz. I live in Lyon.", "Don't remember this chat", "I'm pregnant"):
            say(memory, "monday", text, "Congratulations.")
        say(memory, "monday", "OK, back on the record. I love tea.")

        assert known(memory) == ["I love jazz", "I love tea"]
        assert not any(word in shown(memory) for word in ("Lyon", "pregnant", "Congrat"))

    def test_only_the_next_message_is_off_the_record(self, memory):
        for text in ("I love jazz.", "The next message is off the record", "I live in Lyon."):
            say(memory, "monday", text)
        say(memory, "monday", "I love tea.")
        assert known(memory) == ["I love jazz", "I love tea"] and "Lyon" not in shown(memory)

    @pytest.mark.parametrize(
        "before", ["Don't remember this chat", "The next message is off the record", "My PIN:"]
    )
    def test_a_model_cannot_save_what_is_withheld(self, memory, before):
        say(memory, "monday", before)
        say(memory, "monday", "4821", call("remember", content="My lucky number is 4821"))
        assert known(memory) == []

    def test_it_unsets_the_name_and_reaches_every_agent(self, memory, alice):
        say(memory, "monday", "Call me Wumpus.", "Hello, Wumpus!")
        say(memory, "tuesday", "Forget my name", agent="billing")
        assert alice.get_profile().name is None and "Wumpus" not in shown(memory)

    def test_two_agents_that_record_one_request_take_back_one_message(self, memory, alice):
        for number, text in enumerate(["I love jazz.", "I live in Lyon.", "Please forget that."]):
            for agent in ("billing", "care"):
                message = {"role": "user", "content": text, "id": str(number)}
                UserMemory(memory, "alice", agent).add_conversation("monday", [message])
        assert known(memory) == ["I love jazz"] * 2 and "Lyon" not in shown(memory)

    def test_erasing_the_request_brings_nothing_back(self, memory, alice):
        tell(alice, "monday", "I live in Lyon.")
        tell(alice, "friday", "Forget where I live")
        memory.erase_thread("friday", scrub=False)
        assert known(memory) == [] and "Lyon" not in shown(memory)

    def test_a_message_that_is_not_recorded_can_ask_too(self, memory, alice):
        tell(alice, "monday", "I live in Lyon.")
        alice.learn_from_interaction("Please forget where I live.")
        assert known(memory) == [] and "Lyon" not in shown(memory)

    def test_a_request_inside_a_paste_or_a_quotation_is_none(self, memory, alice):
        filler = "Lorem ipsum dolor sit amet. " * 50
        tell(alice, "monday", "I live in Lyon.")
        tell(alice, "friday", f"Sum up: {filler}Forget everything about me. {filler}")
        tell(alice, "friday", 'Is "No. Forget everything about me." rude?')
        assert known(memory) == ["I live in Lyon"]


class TestSecrets:
    def test_a_call_loses_only_the_value_and_its_reply_does_not_repeat_it(self, memory, alice):
        alice.add_turn("s", "user", "Connect, please")
        alice.add_turn("s", "tool", 'connect(host="db1", password="hunter2xq", port=5432)')

        [_, made] = alice.session_history("s", tools=True)
        assert made.text == 'connect(host="db1", password="***", port=5432)'
        assert made.text in shown(memory) and "hunter" not in repr(memory.export_user("alice"))

    def test_a_secret_is_followed_through_its_conversation(self, memory, alice):
        tell(alice, "s", "Hi", "What is your password?", "swordfish", "Thanks. I love cod.")
        alice.add_turn("s", "tool", 'submit(form="swordfish")')
        alice.add_turn("s", "assistant", "You are in. Do not reuse swordfish.")

        assert "swordfish" not in shown(memory)
        assert 'submit(form="***")' in shown(memory) and "You are in" in shown(memory)


class TestTurns:
    def test_a_turn_goes_with_what_only_it_taught_and_what_it_superseded_is_back(
        self, memory, alice
    ):
        tell(alice, "sunday", "I live in Lyon. I love jazz.", "Lyon is lovely.")
        tell(alice, "monday", "I moved to Oslo. I love jazz.", "Oslo is cold. Wear a hat.")
        tell(alice, "friday", "Where is home?", "You live in Oslo.")
        assert "Lyon" not in shown(memory)

        assert alice.forget(alice.session_history("monday")[0].id)

        assert known(memory) == ["I live in Lyon", "I love jazz"] and "Oslo" not in shown(memory)
        assert all(text in shown(memory) for text in ("I live in Lyon.", "lovely", "Wear a hat"))

    def test_the_owner_forgets_every_agent_s_record_of_a_message(self, memory, alice):
        message = {"role": "user", "content": "I live in Lyon.", "id": "1"}
        for agent in ("billing", "care"):
            UserMemory(memory, "alice", agent).add_conversation("monday", [message])

        alice.forget(alice.session_history("monday")[0].id)
        assert known(memory) == [] and "Lyon" not in shown(memory)

    def test_a_named_agent_cannot_change_general_memory(self, memory, alice):
        (lyon,) = tell(alice, "monday", "I live in Lyon.")
        billing, before = UserMemory(memory, "alice", "billing"), shown(memory)

        for change in (
            lambda: billing.update(lyon.id, "I pay by invoice"),
            lambda: billing.forget(lyon.id),
            lambda: billing.forget(lyon.source.turn_id),
        ):
            with pytest.raises(InvalidInput, match="general memory"):
                change()
        billing.forget(billing.remember("I live in Lyon"))
        assert shown(memory) == before

    def test_clear_leaves_nothing_and_the_thread_goes_on(self, memory, alice, cli):
        say(memory, "monday", "Call me Wumpus. I live in Lyon.")
        alice.clear()
        assert (alice.get_profile(), alice.sessions(), known(memory)) == (None, [], [])

        say(memory, "monday", "I love jazz.")
        assert known(memory) == ["I love jazz"] and "Lyon" not in shown(memory)
        cli("doctor")


class TestErasingAThread:
    @pytest.mark.parametrize(
        ("ending", "deleted_first"),
        [
            ("I moved to Oslo.", False),
            ("I moved to Oslo.", True),
            ("I don't live in Lyon anymore.", False),
        ],
    )
    def test_what_it_ended_holds_again(self, memory, alice, ending, deleted_first):
        say(memory, "sunday", "I live in Lyon.", "Lyon is lovely.")
        say(memory, "monday", ending)
        assert "I live in Lyon" not in known(memory)
        if deleted_first:
            memory.checkpointer.delete_thread("monday")

        memory.erase_thread("monday", scrub=False)
        assert known(memory) == ["I live in Lyon"] and "lovely" in shown(memory)

    def test_a_version_in_the_middle_leaves_one_line_in_time(self, memory, alice):
        for thread, city in enumerate(["Lyon", "Oslo", "Rome"]):
            (entry,) = tell(alice, str(thread), f"I live in {city}.")
        memory.erase_thread("1", scrub=False)

        lyon, rome = alice.history(entry.key)
        assert (lyon.superseded_at, rome.superseded_at) == (rome.created_at, None)
        memory.erase_thread("2", scrub=False)
        assert known(memory) == ["I live in Lyon"]

    def test_a_wording_that_was_corrected_since_leaves_other_threads(self, memory, alice):
        (entry,) = tell(alice, "doomed", "I live in Lion.")
        assert "Lion" in say(memory, "other", "Hi")
        alice.update(entry.id, "I live in Lyon")

        memory.erase_thread("doomed", scrub=False)
        assert "Lion" not in repr(memory.export_user("alice"))
        assert known(memory) == ["I live in Lyon"]

    def test_forgetting_a_memory_revives_nothing(self, memory, alice):
        tell(alice, "sunday", "I live in Lyon.")
        alice.forget(tell(alice, "monday", "I moved to Oslo.")[0].id)
        assert known(memory) == []

    def test_threads_that_repeat_it_are_named_and_not_quoted(self, memory):
        say(memory, "doomed", "My locker is at Quillingham station.")
        say(memory, "replied", "Where is my locker?", "It's at Quillingham. Shall I route you?")
        say(memory, "recalled", "Look it up", call("recall", query="Quillingham locker"))
        say(memory, "own", "Is Quillingham far?", "Quillingham is near.")

        erased = memory.erase_thread("doomed", scrub=False)
        assert erased.repeated_in == ("recalled", "replied")
        assert "at Quillingham" not in shown(memory)
        assert "route you" in shown(memory) and "Quillingham is near" in shown(memory)


class TestSettings:
    @pytest.mark.parametrize("how", ["superseded and erased", "updated and forgotten"])
    def test_a_name_is_gone_from_the_file_and_from_other_threads(self, memory, alice, db_url, how):
        say(memory, "doomed", "Call me Wumpus.")
        assert "Wumpus" in say(memory, "other", "Hi")
        if how == "superseded and erased":
            say(memory, "later", "Call me Bob.")
        else:
            (entry,) = alice.list_memories()
            alice.update(entry.id, "Call me Bob")
            assert "Bob" in say(memory, "other", "And now?")
            alice.forget(entry.id)
            assert "Wumpus" not in shown(memory) + say(memory, "other", "Well?")
        memory.erase_thread("doomed")

        assert alice.get_profile().name == ("Bob" if how == "superseded and erased" else None)
        assert "Wumpus" not in say(memory, "other", "Bye") + repr(memory.export_user("alice"))
        assert "://" in db_url or not any(occurrences(db_url, "umpus").values())

    def test_a_name_that_is_forgotten_as_a_run_starts_is_not_sent(self, memory, alice, monkeypatch):
        (entry,) = tell(alice, "monday", "Call me Wumpus.")
        prepare = recording.prepare

        async def after_the_prompt_is_chosen(*args, **options):
            await alice.aforget(entry.id)
            return await prepare(*args, **options)

        monkeypatch.setattr(recording, "prepare", after_the_prompt_is_chosen)
        assert "Wumpus" not in say(memory, "friday", "Hi") + say(memory, "friday", "Well?")

    def test_the_older_name_is_back_when_the_newer_is_erased(self, memory, alice):
        for thread, name in (("monday", "Bob"), ("friday", "Wumpus")):
            tell(alice, thread, f"Call me {name}.")
        memory.erase_thread("friday", scrub=False)
        assert alice.get_profile().name == "Bob"

    @pytest.mark.parametrize("sets", [{"timezone": "Nowhere"}, {"name": 7}])
    def test_an_import_with_a_bad_setting_is_refused(self, memory, alice, sets):
        part = {"format": 3, "memories": [{"content": "Call me Bob", "sets": sets}]}
        with pytest.raises(InvalidInput, match=next(iter(sets))):
            memory.import_user({"format": 1, "user_id": "alice", "plugins": {"user_memory": part}})
        assert alice.list_memories() == []

    def test_the_name_and_the_zone_follow_an_update(self, alice):
        name, zone = tell(alice, "monday", "My name is Alise. My time zone is Europe/Oslo.")
        alice.update(name.id, "My name is Alice")
        alice.update(zone.id, "My time zone is Europe/Rome")

        assert alice.get_profile().name == "Alice"
        assert alice.load_preferences().timezone == "Europe/Rome"

    def test_a_changed_name_or_style_leaves_one_value(self, memory, alice):
        tell(alice, "monday", "Call me Wumpus. Always keep your answers short. I love jazz.")
        alice.update_profile(name="Alice")
        alice.update_preference("response_style", "detailed")

        sent = sent_for(memory, "Hi")
        assert "Alice" in sent and "detailed" in sent and "jazz" in sent
        assert "Wumpus" not in sent and "short" not in sent


class TestCorrections:
    def test_a_key_goes_with_the_words_that_made_it(self, memory, alice):
        (entry,) = tell(alice, "monday", "I live in Oslo.")
        alice.update(entry.id, "My sister lives in Oslo")
        tell(alice, "friday", "I live in Rome.")
        assert known(memory) == ["I live in Rome", "My sister lives in Oslo"]

    def test_a_typo_costs_the_summary_only_the_sentences_that_held_it(self, open_memory):
        answer = {"changes": [add("I live in Lion")], "summary": "Lives in Lion. Keeps bees."}
        alice = UserMemory(open_memory(user_memory={"extractor": Reader(answers=[answer])}), "a")
        (entry,) = tell(alice, "monday", "I live in Lion and keep bees.")

        alice.update(entry.id, "I live in Lyon")
        assert alice.get_profile().summary == "Keeps bees."

    def test_a_reply_that_gave_the_old_home_is_left_out(self, memory, alice):
        tell(alice, "sunday", "I live in Lyon.")
        tell(alice, "monday", "Where is home?", "You live in Lyon.", "I ate well in Lyon.")
        tell(alice, "friday", "I moved from Lyon to Oslo.")

        assert "live in Lyon" not in shown(memory)
        assert "ate well in Lyon" in shown(memory) and "from Lyon to Oslo" in shown(memory)

    def test_an_agent_that_was_told_of_a_move_is_shown_one_home(self, memory, alice):
        alice.learn_from_interaction("I live in Lyon.")
        billing = UserMemory(memory, "alice", "billing")
        billing.learn_from_interaction("I live in Oslo.")

        for found in (billing.list_memories(), billing.recall("live")):
            assert [each.content for each in found] == ["I live in Oslo"]
        assert "Lyon" not in sent_for(memory, "Where do I live?", agent="billing")
        assert "Lyon" in sent_for(memory, "Where do I live?")


class TestTheWriteLock:
    @pytest.fixture
    def analysed_in_writes(self, memory, monkeypatch):
        """The texts that were split into terms while the write lock was held."""
        db, texts, writing = memory.user_memory.db, [], threading.local()
        awrite = db.awrite

        def watched(fn, *args, **options):
            def write(tx):
                writing.now = True
                try:
                    return fn(tx)
                finally:
                    writing.now = False

            return awrite(write, *args, **options)

        monkeypatch.setattr(db, "awrite", watched)

        def noted(analyse, text):
            texts.extend([text] * getattr(writing, "now", False))
            return analyse(text)

        for name in ("terms", "sentences_of"):
            monkeypatch.setattr(search, name, partial(noted, getattr(search, name)))
        return texts

    def test_no_stored_text_is_analysed_under_it(self, memory, alice, analysed_in_writes):
        tell(alice, "sunday", "Я живу в Казани. I live in Lyon.", "Живу в Казани? Ясно.")
        tell(alice, "monday", "My brother is ill.", "Oh.", "I moved to Oslo.", "Fine.")
        alice.forget(alice.remember("Я живу в Казани"))
        alice.update(alice.recall("Oslo")[0].id, "I live in Rome")
        tell(alice, "friday", "Forget what I said about my brother")

        assert analysed_in_writes == []
        assert not any(word in shown(memory) for word in ("Казани", "Lyon", "Oslo", "brother"))

    def test_a_turn_that_arrives_during_the_search_is_covered(self, memory, alice, monkeypatch):
        db, memory_id = memory.user_memory.db, alice.remember("I keep bees")
        awrite = db.awrite

        async def late(*args, **options):
            monkeypatch.setattr(db, "awrite", awrite)
            await alice.aadd_turn("monday", "assistant", "You keep bees.")
            return await awrite(*args, **options)

        monkeypatch.setattr(db, "awrite", late)
        alice.forget(memory_id)
        assert transcript(memory) and "bees" not in shown(memory)

    @pytest.mark.parametrize("agent", [None, "billing"])
    async def test_a_recording_that_is_overtaken_is_not_analysed_again(
        self, memory, alice, agent, monkeypatch
    ):
        service, analysed = memory.user_memory, []
        for module, name in ((requests, "find"), (secrets, "find"), (documents, "split")):
            analyse = getattr(module, name)
            monkeypatch.setattr(
                module, name, lambda *x, f=analyse, **y: analysed.append(x) or f(*x, **y)
            )
        await alice.aadd_turn("s", "user", "Hello.")
        said = [
            NewTurn(id=speaker, session_id="s", speaker=speaker, text=text)
            for speaker, text in (("user", "I love tea."), ("assistant", "Tea is good."))
        ]
        ready = await recording.prepare(service, Scope("alice", agent), said, learn=True)
        first = said[:1] if agent else [NewTurn(session_id="s", speaker="user", text="Well.")]
        other = await recording.prepare(service, Scope("alice", "sales"), first)
        await service.db.awrite(other.store, "alice")
        analysed.clear()

        assert (await service.db.awrite(ready.store, "alice")).learned and analysed == []

    async def test_a_request_that_arrives_while_a_turn_is_prepared_covers_it(self, memory, alice):
        service, turn = (
            memory.user_memory,
            NewTurn(session_id="s", speaker="user", text="I love tea."),
        )
        ready = await recording.prepare(service, Scope("alice"), [turn], learn=True)
        await alice.aadd_turn("s", "user", "Don't remember this chat.")

        await service.db.awrite(ready.store, "alice")
        assert known(memory) == [] and "tea" not in shown(memory)


class TestOlderData:
    @pytest.mark.parametrize("how", ["upgraded", "imported"])
    def test_turns_of_format_1_stay_out_until_they_are_let_in(self, db_url, open_memory, cli, how):
        if how == "upgraded":
            load_database(db_url, 1)
        memory, export = open_memory(), recorded("exports", 1)["alice"]
        if how == "imported":
            memory.import_user(export)
        texts = [turn["text"] for turn in export["plugins"]["user_memory"]["turns"]]
        turns = [text for text in texts if text not in UserMemory(memory, "alice").summary()]
        assert turns and not any(text in shown(memory) for text in turns)
        assert "let-in" in cli("doctor").stdout

        assert f"{len(texts)} turns" in cli("sessions", "let-in", "--user", "alice").stdout
        assert any(text in shown(memory) for text in turns)

    def test_an_export_of_format_2_is_screened_anew(self, memory, alice):
        texts = ["My brother is in prison.", "Forget my brother.", "Here is my PIN:", "4821", "Hi!"]
        said = [
            {"id": str(at), "session_id": "s", "speaker": "user", "text": text, "shown": None}
            for at, text in enumerate(texts)
        ]
        memory.import_user(
            {"format": 1, "user_id": "alice", "plugins": {"user_memory": {"turns": said}}}
        )
        assert "Hi!" in shown(memory) and "prison" not in shown(memory)
        assert "4821" not in shown(memory)

    @pytest.mark.sqlite_only
    def test_a_database_of_format_2_is_screened_anew(self, db_url, open_memory):
        load_database(db_url, 2)
        with closing(connect(db_url)) as connection:
            sql = "UPDATE user_turns SET body = 'PGPASSWORD=hunter2xq' WHERE user_id = 'alice'"
            connection.execute(sql)
            connection.commit()
        memory = open_memory()
        assert "hunter" not in shown(memory) and "F28" in shown(memory, "dana")
