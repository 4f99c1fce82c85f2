import pytest

from tests.stress.killing import WORK
from tests.support.programs import finish, start

ON_STOCK_FILES = ("Migrating", "Compacting")


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    "work",
    [
        pytest.param(name, marks=[pytest.mark.clear_only] * (name in ON_STOCK_FILES))
        for name in WORK
    ],
)
def test_a_killed_process_leaves_a_sound_file_with_every_acknowledged_write(work, full):
    source = """
        import sys
        from tests.stress.killing import kill_repeatedly
        kill_repeatedly(sys.argv[1], int(sys.argv[2]))
        """
    finish(start(source, work, 50 if full else 4), timeout=2500)
