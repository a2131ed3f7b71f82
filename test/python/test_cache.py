import os
import shutil
from pathlib import Path

import jagged
import numpy as np
import pytest
from jagged import _native


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("JAGGED_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def run_afresh(low=1):
    """Runs a function as if this process had not seen it, and counts compilations and loads."""
    jagged._core.program_cache._in_use.clear()
    jagged._core.program_cache.load_code.cache_clear()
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


@pytest.mark.cpu_only
def test_the_key_covers_the_cpu_and_each_option(cache):
    def is_loaded(options):
        source = "func.func @main() { return }"
        return _native.Program(source, options, bytes(cache), [], []).is_from_cache

    cpus = ["", "cpu=x86-64", "cpu=x86-64-v2", "target=cuda", "target=cuda-sim"]
    flags = ["checks=false", "fuse=false", "canonicalize=false", "portable=true", "vector-bytes=16"]
    assert not any(map(is_loaded, cpus + flags))
    assert all(map(is_loaded, cpus + flags))


def test_the_cpu_is_a_setting(cache, monkeypatch):
    assert run_afresh() == (1, 0)
    monkeypatch.setenv("JAGGED_CPU", "x86-64")
    assert run_afresh() == (1, 0)
    assert len(list(cache.iterdir())) == 2
    for name, message in [("pentium9", "unknown CPU"), ("x86-64 checks=false", "JAGGED_CPU must")]:
        monkeypatch.setenv("JAGGED_CPU", name)
        with pytest.raises(ValueError, match=message):
            run_afresh()


@pytest.mark.cpu_only
def test_another_build_has_other_entries(cache, run_python, tmp_path):
    shutil.copytree(Path(jagged.__file__).parent, tmp_path / "jagged")
    (extension,) = (tmp_path / "jagged").glob("_native.*.so")
    code = "import test_cache; print(test_cache.run_afresh())"
    assert run_python(code) == "(1, 0)"
    os.utime(extension, (1, 1))
    assert run_python(code) == "(1, 0)"
    assert len(list(cache.iterdir())) == 2


@pytest.mark.cpu_only
def test_processes_write_and_read_one_entry_at_once(cache, run_python):
    code = """
        import multiprocessing, pathlib, test_cache

        def work():
            for _ in range(4):
                together.wait(120)
                test_cache.run_afresh()
                test_cache.run_afresh()
                if together.wait(120) == 0:
                    (entry,) = pathlib.Path("cache").iterdir()
                    assert test_cache.run_afresh() == (0, 1)
                    entry.write_bytes(entry.read_bytes()[:100])

        forking = multiprocessing.get_context("fork")
        together = forking.Barrier(3)
        workers = [forking.Process(target=work) for _ in range(3)]
        for worker in workers:
            worker.start()
        print([worker.join() or worker.exitcode for worker in workers])
    """
    assert run_python(code, PYTHONWARNINGS="ignore::DeprecationWarning") == "[0, 0, 0]"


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


def test_a_folder_that_cannot_be_written_is_still_read(cache, run_python):
    code = """
        import os, test_cache
        test_cache.run_afresh()
        os.chdir(os.environ["JAGGED_CACHE_DIR"])
        os.environ["JAGGED_CACHE_DIR"] = "."
        os.chmod(os.listdir()[0], 0o444)
        os.chmod(".", 0o555)
        if os.geteuid() == 0:  # Root can write to any folder.
            os.seteuid(65534)
        print(*map(test_cache.run_afresh, [1, 2, 2]))
    """
    assert run_python(code) == "(0, 1) (1, 0) (1, 0)"
    assert len(list(cache.iterdir())) == 1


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
