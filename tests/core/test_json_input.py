import io

import pytest

from agent_memory import InvalidInput, LimitExceeded, json_input
from agent_memory.json_input import read_json, read_json_lines

pytestmark = pytest.mark.sqlite_only


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_an_editor_saved_it(tmp_path, encoding):
    (file := tmp_path / "a.json").write_text('{"名": "é"}\r\n', encoding)
    assert read_json(file) == {"名": "é"}


def test_lines_keep_their_numbers_and_do_not_end_inside_a_string():
    data = '\ufeff"a\u2028b"\r\n\r[1]'.encode()
    assert list(read_json_lines(io.BytesIO(data))) == [(1, "a\u2028b"), (3, [1])]


@pytest.mark.parametrize("read", [read_json, lambda *given: list(read_json_lines(*given))])
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{"a": ', "is not JSON"),
        (b'"caf\xe9"', "is not UTF-8"),
        (b"9" * 1_000_000, "4,300 digits"),
        (b"[" * 1_000_000, "nests too deeply"),
        (b"{}\n" * 4_000_001, "objects and lists"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_name_and_the_cause(read, data, cause):
    with pytest.raises(InvalidInput, match=f"^The upload.*{cause}"):
        read(io.BytesIO(data), "The upload")


def test_a_huge_file_is_refused_before_it_is_read(tmp_path, cli):
    with (file := tmp_path / "zeros").open("wb") as stream:
        stream.truncate(900 * 10**6)
    for command in (["import-user"], ["store", "import"]):
        assert "over the limit" in cli(*command, str(file), check=False).stderr


def test_a_stream_is_refused_once_it_passes_the_limit(monkeypatch):
    monkeypatch.setattr(json_input, "MAX_FILE_BYTES", 10)
    assert read_json(io.BytesIO(b"1234567890")) == 1234567890
    with pytest.raises(LimitExceeded):
        read_json(io.BytesIO(b"12345678901"))
