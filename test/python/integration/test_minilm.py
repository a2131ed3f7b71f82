"""The guide's sentence encoder, against the one in `transformers`."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from programs import EXAMPLES, TOOLS_ON_PATH, find_example, run

GUIDE = "docs/guides/transformers.md"
SENTENCES = ["A man is eating food.", "A man is eating a piece of bread.", "The sky is blue."]


@pytest.fixture(scope="module")
def reference():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    batch = transformers.AutoTokenizer.from_pretrained(name)(SENTENCES, padding=True)
    ids, mask = torch.tensor(batch["input_ids"]), torch.tensor(batch["attention_mask"])
    hidden = transformers.AutoModel.from_pretrained(name)(ids, mask).last_hidden_state
    return torch.nn.functional.normalize((hidden * mask[..., None]).sum(1)).detach().numpy()


def test_from_python(reference, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES / "minilm")
    names, source = {}, find_example(GUIDE, "py")
    exec(source, names)
    np.testing.assert_allclose(names["vectors"], reference, atol=1e-6)
    assert f"# {capsys.readouterr().out}" in source


def test_from_c(reference, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    path = os.pathsep.join([str(Path(sys.executable).parent), TOOLS_ON_PATH["PATH"]])
    environment = TOOLS_ON_PATH | {"PATH": path}
    printed = run("sh", "-ec", find_example(GUIDE, "sh"), cwd=tmp_path / "minilm", env=environment)
    np.testing.assert_allclose(
        [*map(float, printed.split())], reference[1:] @ reference[0], atol=1e-4
    )
