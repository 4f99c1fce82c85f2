"""Reading a test's database file by hand, whether or not the run encrypts it."""

import os
from pathlib import Path

KEY = "5eed" * 16
"""The key of every file under `--engine encrypted`."""

_PAGE, _RESERVED = 4096, 80
_WAL_HEADER, _FRAME_HEADER = 32, 24


def configured_key():
    return os.environ.get("AGENT_MEMORY_ENCRYPTION_KEY") or None


def connect(path, **options):
    """As `sqlite3.connect`, with the key of the settings if there is one."""
    from agent_memory._sqlite.file import File

    return File(Path(path).resolve(), configured_key()).connect("rwc", **options)


def contents(path):
    """The bytes of a file, its WAL and its shared memory, and all that the key makes of them."""
    files = [Path(f"{path}{suffix}") for suffix in ("", "-wal", "-shm")]
    main, wal, shared = (file.read_bytes() if file.exists() else b"" for file in files)
    parts = [main, wal, shared]
    if key := configured_key():
        frames = range(_WAL_HEADER + _FRAME_HEADER, len(wal), _FRAME_HEADER + _PAGE)
        pages = [main[at : at + _PAGE] for at in range(0, len(main), _PAGE)]
        pages += [wal[at : at + _PAGE] for at in frames]
        parts += [_decrypted(page, key) for page in pages if len(page) == _PAGE]
    return b"".join(parts)


def _decrypted(page, key):
    """In CBC mode, a wrong start spoils one block alone, so the first page's salt does no harm."""
    from Crypto.Cipher import AES

    start = page[-_RESERVED:][: AES.block_size]
    return AES.new(bytes.fromhex(key), AES.MODE_CBC, start).decrypt(page[:-_RESERVED])
