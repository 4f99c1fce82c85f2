import inspect

import pytest
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

ENCRYPTED = EncryptedSerializer.from_pycryptodome_aes(key=b"k" * 32)


@pytest.mark.parametrize(
    "settings",
    [{}, {"compact": False}, {"serde": ENCRYPTED}],
    ids=["compact", "stock", "encrypted"],
)
async def test_all_81_tests_of_all_8_capabilities_pass(open_memory, new_db_url, settings):
    @checkpointer_test(name="Checkpointer")
    async def fresh():
        yield open_memory(new_db_url(), **settings).checkpointer

    results = (await validate(fresh)).results

    assert [failure for result in results.values() for failure in result.failures] == []
    assert [result.detected for result in results.values()] == [True] * 8
    assert sum(result.tests_passed for result in results.values()) == 81


def test_both_twins_declare_the_task_path_that_langgraph_looks_for(saver):
    for method in (saver.put_writes, saver.aput_writes):
        assert "task_path" in inspect.signature(method).parameters
