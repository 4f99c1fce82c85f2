"""Every benchmark that needs no data set or server, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

from measure import arguments

SCRIPTS = [
    "checkpointer_speed",
    "store_speed",
    "checkpointer_size",
    "store_scale",
    "store_search",
    "user_speed",
    "recall",
    "recall_tasks",
    "learning",
    "user_scale",
    "forget_speed",
    "middleware",
    "overhead",
    "tool_call_cost",
    "every_call",
    "erasure_stall",
    "encryption",
    "mcp_start",
    "inspector",
]


def main():
    arguments(__doc__).parse_args()
    for name in SCRIPTS:
        print(f"\n## {name}\n", flush=True)
        script = Path(__file__).with_name(f"{name}.py")
        subprocess.run([sys.executable, script, *sys.argv[1:]], check=True)


if __name__ == "__main__":
    main()
