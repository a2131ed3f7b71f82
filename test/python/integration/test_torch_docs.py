"""Runs the examples that need PyTorch, which the manual marks as `py`."""

import runpy

import pytest
from test_docs import ROOT, blocks


@pytest.mark.parametrize("name", ["pytorch.md", "torchrec.md"])
def test_examples(name):
    """The blocks of a page share their names."""
    page, names = ROOT / "docs" / "guides" / name, {"__name__": __name__}
    examples = blocks(page, "py")
    assert examples
    for _, line, source in examples:
        exec(compile("\n" * line + source, page, "exec"), names)


def test_the_reference_is_current():
    reference = runpy.run_path(ROOT / "tools" / "reference.py")
    page = (ROOT / "docs" / "reference" / "torch.md").read_text()
    assert page == reference["format_page"](reference["describe_torch"]()), "run `make docs`"
