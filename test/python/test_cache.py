import os

import jagged
import numpy as np
import pytest


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("JAGGED_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def run_afresh(low=1):
    """Runs a function that this process has not seen, and counts compilations and cache loads."""
    with jagged.profile() as counts:
        padded = jagged.jit(lambda a: jagged.pad(a, [(low, 0)]))(np.array([7]))
    assert padded.tolist() == [0] * low + [7]
    return counts.compilations, counts.cache_loads


def test_a_second_process_compiles_nothing(cache, run_python):
    code = """
        import jagged, numpy
        with jagged.profile() as counts:
            print(jagged.pad(numpy.array([7]), [(1, 0)]), counts.compilations)
    """
    assert run_python(code) == "[0 7] 1"
    assert run_python(code) == "[0 7] 0"
    assert len(list(cache.iterdir())) == 1


@pytest.mark.usefixtures("cache")
def test_other_programs_and_options_have_other_entries():
    assert run_afresh() == (1, 0)
    assert run_afresh(low=2) == (1, 0)
    with jagged.checks(False):
        assert run_afresh() == (1, 0)
    assert run_afresh() == (0, 1)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:200] + bytes([data[200] ^ 1]) + data[201:],
    ],
    ids=["empty", "torn", "flipped bit"],
)
def test_a_damaged_entry_is_replaced(cache, damage):
    run_afresh()
    (entry,) = cache.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert run_afresh() == (1, 0)
    assert run_afresh() == (0, 1)


def test_an_entry_under_the_wrong_name_is_not_run(cache):
    run_afresh()
    (first,) = cache.iterdir()
    run_afresh(low=2)
    (second,) = set(cache.iterdir()) - {first}
    second.write_bytes(first.read_bytes())
    assert run_afresh(low=2) == (1, 0)


def test_a_folder_that_cannot_be_made(cache):
    cache.write_text("a file")
    assert [run_afresh(), run_afresh()] == [(1, 0), (1, 0)]


@pytest.mark.skipif(os.geteuid() == 0, reason="root can write to any folder")
def test_a_folder_that_cannot_be_written(cache):
    cache.mkdir(mode=0o500)
    assert [run_afresh(), run_afresh()] == [(1, 0), (1, 0)]


def test_a_write_that_fails_halfway_leaves_no_entry(cache, run_python):
    code = """
        import jagged, numpy, resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        print(jagged.pad(numpy.array([7]), [(1, 0)]))
    """
    assert run_python(code, PYTHONDONTWRITEBYTECODE="1") == "[0 7]"
    assert list(cache.iterdir()) == []


def test_an_empty_setting_turns_the_cache_off(monkeypatch, tmp_path):
    monkeypatch.setenv("JAGGED_CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert run_afresh() == (1, 0)
    assert list(tmp_path.iterdir()) == []


def test_the_default_folder_is_private(monkeypatch, tmp_path):
    monkeypatch.delenv("JAGGED_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    run_afresh()
    assert (tmp_path / "jagged").stat().st_mode & 0o777 == 0o700
