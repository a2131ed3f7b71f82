"""Runs the examples that need PyTorch, which the manual marks as `py`."""

import runpy
import shutil

import pytest
from programs import EXAMPLES, TOOLS_ON_PATH, find_example, run
from test_docs import ROOT, blocks


def run_examples(name):
    """The blocks of a page share their names."""
    page, names = ROOT / "docs" / "guides" / name, {"__name__": __name__}
    examples = blocks(page, "py")
    assert examples
    for _, line, source in examples:
        exec(compile("\n" * line + source, page, "exec"), names)
    return names


@pytest.mark.parametrize("name", ["exporting.md", "pytorch.md", "torchrec.md", "unpadding.md"])
def test_examples(name):
    run_examples(name)


def test_the_readme_shows_the_guide_s_example():
    guide = find_example("docs/guides/unpadding.md", "py", "embed(")
    assert find_example("README.md", "py") in guide


def test_the_dlrm_is_served_from_c(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    names = run_examples("dlrm.md")
    printed = run("sh", "-ec", find_example("docs/guides/dlrm.md", "sh"), env=TOOLS_ON_PATH)
    scores = list(map(float, printed.split()))
    assert scores == pytest.approx(names["score"](*names["arguments"]).tolist(), abs=1e-5)
    # The model's own rows are not quantized.
    assert scores == pytest.approx(names["model"](names["ids"]).tolist(), abs=0.1)


def test_the_reference_is_current():
    reference = runpy.run_path(ROOT / "tools" / "reference.py")
    page = (ROOT / "docs" / "reference" / "torch.md").read_text()
    assert page == reference["format_page"](reference["describe_torch"]()), "run `make docs`"
