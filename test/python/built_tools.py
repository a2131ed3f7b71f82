"""The build tree's command-line tools."""

import subprocess
from pathlib import Path

import jagged

ROOT = Path(__file__).parents[2]
BUILD = Path(jagged.__file__).parents[2]


def run(*command, source=None):
    """What it prints. It must succeed, and warn of nothing."""
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


def run_tool(name, *arguments, source=None):
    return run(BUILD / "bin" / name, *arguments, source=source)
