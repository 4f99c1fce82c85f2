import json

from tests.checkpointer.graphs import approval, chat, dialogue, on, say


def test_list_and_show_print_tables_for_people_and_json_for_scripts(saver, cli):
    say(chat(saver), on("monday", "alice"), "咖啡 \x1b[2J")
    say(chat(saver), on("tuesday", "bob"), "tea")

    listed = json.loads(cli("threads", "list", "--user", "bob", "--json").stdout)
    assert [(thread["thread_id"], thread["user_id"]) for thread in listed] == [("tuesday", "bob")]
    shown = json.loads(cli("threads", "show", "tuesday", "--json").stdout)
    assert shown["checkpoints"] == 3
    assert [message["content"] for message in shown["state"]["messages"]] == dialogue("tea")
    table = cli("threads", "show", "monday").stdout
    assert "You said: 咖啡" in table
    assert "\x1b" not in table


def test_show_says_what_a_thread_waits_for(saver, cli):
    say(approval(saver), on("monday"), "Pay")

    shown = json.loads(cli("threads", "show", "monday", "--json").stdout)
    assert (shown["next"], shown["interrupts"][0]["value"]) == (["inner"], "Go ahead?")
    assert "Go ahead?" in cli("threads", "show", "monday").stdout
    assert "'typo'" in cli("threads", "show", "typo", check=False).stderr


def test_delete_and_prune_ask_first(saver, cli):
    for thread_id, user in (("a", "alice"), ("b", "bob"), ("c", "bob")):
        say(chat(saver), on(thread_id, user), "hello")

    def counts():
        return [len(list(saver.list(on(thread_id)))) for thread_id in "abc"]

    assert cli("threads", "prune", input="n\n", check=False).returncode == 1
    assert "'typo'" in cli("threads", "delete", "a", "typo", "--yes", check=False).stderr
    assert counts() == [3, 3, 3]
    cli("threads", "prune", "--user", "alice", "--yes")
    cli("threads", "delete", "b", input="y\n")
    assert counts() == [1, 0, 3]
