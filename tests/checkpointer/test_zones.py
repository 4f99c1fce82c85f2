from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from tests.checkpointer.graphs import Ticket, on, put, text

# The second 02:30 of the night on which the clocks go back.
MOMENT = datetime(2026, 10, 25, 2, 30, 0, 7, ZoneInfo("Europe/Paris"), fold=1)

SETTINGS = {
    "default": {},
    "stock rows": {"compact": False},
    "strict": {"serde": JsonPlusSerializer(allowed_msgpack_modules=[Ticket])},
    "encrypted": {"serde": EncryptedSerializer.from_pycryptodome_aes(key=b"k" * 16)},
}


@pytest.mark.parametrize("settings", SETTINGS)
def test_a_datetime_keeps_its_zone_wherever_it_stands(open_memory, settings):
    values = {
        "alone": MOMENT,
        "nested": {"a": [text(0), Ticket(text(1), {MOMENT})]},
        "messages": [AIMessage(text(2), additional_kwargs={"at": MOMENT})],
        "others": [MOMENT.astimezone(UTC), MOMENT.replace(tzinfo=None, fold=0)],
    }
    writer = open_memory(**SETTINGS[settings]).checkpointer
    writer.put_writes(put(writer, on("t"), **values), [("alone", MOMENT)], "task")

    for saver in (writer, open_memory(**SETTINGS[settings]).checkpointer):
        found = saver.get_tuple(on("t"))
        assert repr(found.checkpoint["channel_values"]) == repr(values)
        assert (found.pending_writes[0][2] + timedelta(days=200)).tzname() == "CEST"


def test_it_is_shown_as_any_other_time(saver):
    put(saver, on("t"), at=MOMENT)
    assert saver.thread_state("t").values == {"at": "2026-10-25T02:30:00.000007+01:00"}
