"""A stage's results: one line of JSON as each item starts, and one as it ends."""

import json
import os
from pathlib import Path
from typing import Any

# How run.py tells a worker where to write.
VARIABLE = "GPU_KIT_JOURNAL"
# After a CUDA error, only a new process can use the GPU. A worker asks for one by this exit status,
# which is also that of an interrupted pytest.
RESTART = 2
PASSED, SKIPPED, FAILED = "passed", "skipped", "failed"


class Journal:
    def __init__(self, path: Path | None = None) -> None:
        self.path = path or Path(os.environ[VARIABLE])
        self.path.touch()

    def write(self, **record: Any) -> None:
        with self.path.open("a") as file:
            file.write(json.dumps(record) + "\n")

    def read(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.path.read_text().splitlines()]

    def start(self, name: str, left: int) -> None:
        """`left` counts this item too."""
        self.write(started=name, left=left)

    def finish(self, name: str, outcome: str, **details: Any) -> None:
        self.write(name=name, outcome=outcome, **details)

    def outcomes(self) -> dict[str, str]:
        return {record["name"]: record["outcome"] for record in self.read() if "name" in record}
