"""Takes two programs through the compiler, and runs them on the lines of a text file."""

import argparse
import io
import sys
from pathlib import Path

from lowering import OUTPUT
from padded_model import show_unpadding
from word_features import show_features
from words import hash_lines, read_words

ROOT = Path(__file__).resolve().parents[2]


def main() -> None:
    parser = argparse.ArgumentParser(prog="demo", description=__doc__)
    parser.add_argument("text", nargs="?", type=Path, help="UTF-8; by default the project's docs")
    text = parser.parse_args().text
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    paths = [text] if text else [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
    words = [line for path in paths for line in read_words(path)]
    OUTPUT.mkdir(parents=True, exist_ok=True)

    lines = hash_lines(words)
    print(
        f"{text or 'README.md and docs'}: {len(lines)} lines as rows, "
        f"{len(lines.values)} words as 64-bit ids, at most {lines.max_length} in a line."
    )
    unpadded, fused = show_unpadding(lines), show_features(lines, words)
    print(
        f"\nWithout its padding the model is {unpadded:.1f} times as fast, and the fused features "
        f"are {fused:.1f} times as fast as NumPy's."
    )


if __name__ == "__main__":
    main()
