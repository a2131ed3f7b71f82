"""Runs the Python examples of the README and the manual, and follows their links."""

import doctest
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = [*MANUAL, Path(__file__).with_name("released_examples.md")]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
# Such a block is a part of a source file, and does not run by itself.
ADDITION = re.compile(r"(?://|#) Add to (\S+)\n")


def blocks(page, *languages):
    """The language, the number of lines before it and the text of each such fenced block."""
    text = page.read_text(encoding="utf-8")
    return [
        (block[1], text.count("\n", 0, block.start(2)), block[2])
        for block in FENCED.finditer(text)
        if block[1] in languages and not ADDITION.match(block[2])
    ]


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def name_of(page):
    return str(page.relative_to(ROOT))


PYTHON_PAGES = [page for page in PAGES if blocks(page, "python", "pycon")]


def test_examples_are_found():
    assert ROOT / "README.md" in PYTHON_PAGES


@pytest.mark.parametrize("page", PYTHON_PAGES, ids=name_of)
def test_python_examples(page, tmp_path, monkeypatch):
    """The blocks of a page share their names."""
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, line, source in blocks(page, "python", "pycon"):
        if language == "python":
            exec(compile("\n" * line + source, page, "exec"), names)
        else:
            session = doctest.DocTestParser().get_doctest(source, names, page.name, str(page), line)
            assert doctest.DocTestRunner(verbose=False).run(session, clear_globs=False).failed == 0
            names |= session.globs


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the repository."""
    text = re.sub(r"`[^`]*`", "", prose(page))
    return [
        ((page.parent / (path or page.name)).resolve(), anchor)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text)
    ]


def test_links_lead_somewhere():
    broken = [
        f"{name_of(page)}: {target}#{anchor}"
        for page in [*MANUAL, ROOT / "CHANGELOG.md"]
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    readme, *pages = MANUAL
    listed = {target for target, _ in links(readme)}
    assert [name_of(page) for page in pages if page.resolve() not in listed] == []
