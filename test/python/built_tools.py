"""The build tree's command-line tools."""

import subprocess
from pathlib import Path

import jagged
import numpy as np

ROOT = Path(__file__).parents[2]
BUILD = Path(jagged.__file__).parents[2]


def run(*command, source=None):
    """What it prints. It must succeed, and warn of nothing."""
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


def run_tool(name, *arguments, source=None):
    return run(BUILD / "bin" / name, *arguments, source=source)


def run_on_arrays(folder, source, function, inputs, count, *flags):
    """The `count` results that `jagged-run` saves."""
    paths = [folder / f"{number}.npy" for number in range(len(inputs) + count)]
    for path, array in zip(paths, inputs, strict=False):
        np.save(path, array)
    outputs = [f"--output={path}" for path in paths[len(inputs) :]]
    arguments = ["-", f"--function={function}", *paths[: len(inputs)], *outputs, *flags]
    run_tool("jagged-run", *arguments, source=source)
    return [np.load(path) for path in paths[len(inputs) :]]
