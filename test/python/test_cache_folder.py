"""Which entries the disk cache trusts, and which it keeps."""

import os

import pytest
from jagged import _native

pytestmark = pytest.mark.cpu_only


def is_loaded(folder, number=0):
    source = f"func.func @main() attributes {{number = {number}}} {{ return }}"
    return _native.Program(source, "", bytes(folder), [], []).is_from_cache


@pytest.fixture
def entry(tmp_path):
    assert [is_loaded(tmp_path), is_loaded(tmp_path)] == [False, True]
    (path,) = tmp_path.iterdir()
    return path


@pytest.mark.parametrize("mode", [0o720, 0o702, 0o1777])
def test_a_folder_that_others_can_write_is_not_used(entry, mode):
    entry.parent.chmod(mode)
    assert not is_loaded(entry.parent)
    assert not is_loaded(entry.parent, 1)
    assert list(entry.parent.iterdir()) == [entry]


def link_to_itself(entry):
    entry.symlink_to(entry.rename(entry.with_name("elsewhere")))


def make_a_pipe(entry):
    entry.unlink()
    os.mkfifo(entry)


@pytest.mark.parametrize(
    "expose", [lambda e: e.chmod(0o620), lambda e: e.chmod(0o602), link_to_itself, make_a_pipe]
)
def test_an_entry_that_others_could_have_written_is_replaced(entry, expose):
    expose(entry)
    assert [is_loaded(entry.parent), is_loaded(entry.parent)] == [False, True]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_what_another_user_owns_is_not_run(entry):
    for path in (entry, entry.parent):
        os.chown(path, 65534, -1)
        assert not is_loaded(entry.parent)


def test_any_umask_and_any_name_give_a_cache_that_works(tmp_path):
    before = os.umask(0)
    try:
        assert not is_loaded(tmp_path / "100%" / "a%20b")
    finally:
        os.umask(before)
    (tmp_path / "link").symlink_to("100%/a%20b")
    assert is_loaded(tmp_path / "link")


def plant(path, size):
    path.touch()
    os.truncate(path, size)
    os.utime(path, (2, 2))
    return path


@pytest.mark.parametrize(("count", "size", "kept"), [(5, 100 << 20, 2), (8200, 1, 8190)])
def test_the_entries_that_were_used_longest_ago_go(entry, count, size, kept):
    os.utime(entry, (1, 1))
    old = [plant(entry.with_name(f"{number:064x}.entry"), size) for number in range(count)]
    foreign = plant(entry.with_name("notes.entry"), 1 << 30)
    assert is_loaded(entry.parent)
    assert not is_loaded(entry.parent, 1)
    assert sum(path.exists() for path in old) == kept
    assert entry.exists()
    assert foreign.exists()
