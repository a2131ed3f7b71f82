import pytest
from frozen_names import RELEASES, find_broken
from jagged._core.tracing import CALLS
from jagged.torch import _sharing, _sizes


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_the_names_of_each_release_remain(release):
    assert find_broken(release / "torch-names.txt") == []


def test_the_calls_that_the_rules_name_are_those_of_the_package():
    # They serve only gradients, or lie within a call that has a rule.
    inner = {"_pooling.by_sample", "_pooling.embed_by_key"}
    public = {name for name in CALLS if not name.rpartition(".")[2].startswith("_")}
    assert public - inner <= _sizes._RULES.keys() <= CALLS.keys()
    assert {*_sharing._KEEP_VALUES, *_sharing._KEEP_ROWS, *_sharing._GRADIENTS} <= CALLS.keys()
