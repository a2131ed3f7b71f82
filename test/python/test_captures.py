"""A jitted function sees what its plain form would see now, beyond its arguments too."""

import dataclasses
import functools
import operator
import random
import sys
import threading
import types

import jagged
import numpy as np
import pytest
from jagged._core import program_cache

X = jagged.from_list([[1], [2, 3]])
settings = types.ModuleType("settings")
SCALE = 2


def scaled(x):
    return x * SCALE


class Model:
    bias = 1

    def __init__(self):
        self.weights, self.layers = np.arange(4.0), [{"scale": 2.0}]
        self.table = jagged.StatelessTable(1, first_slot=1)

    @property
    def doubled(self):
        return self.weights * 2


def write_in_place(model):
    model.weights[:] += 1


def rebind(model):
    model.weights = model.weights + 1


@pytest.mark.parametrize("change", [write_in_place, rebind])
@pytest.mark.parametrize(
    "function",
    [
        lambda model, x: jagged.embed(model.weights, x),
        lambda model, x: jagged.embed(model.doubled, x),
        lambda model, x: jagged.embed(model.weights.tolist(), x),
        lambda model, x: x * float(model.weights.mean()),
        lambda model, x: x.with_values(model.weights[1:]),
        lambda model, x: jagged.pad(x * 1.0, [(0, 0), (1, 0)], fill=model.weights[0]),
        lambda model, x: jagged.from_lengths(model.weights, [4]),
    ],
)
def test_arrays(function, change):
    model = Model()
    jitted = jagged.jit(functools.partial(function, model))
    jitted(X)
    change(model)
    with jagged.profile() as counts:
        result = jitted(X)
    assert result.to_list() == function(model, X).to_list()
    assert counts.compilations == counts.cache_loads == 0


def test_an_array_that_the_function_loads(tmp_path):
    path = str(tmp_path / "weights.npy")
    jitted = jagged.jit(lambda x: jagged.embed(np.load(path), x))
    for value in (1, 2):
        np.save(path, np.full(4, value))
        assert jitted(X).to_list() == [[value], [value, value]]


def test_numbers_and_tables(monkeypatch):
    model = Model()
    del model.weights
    monkeypatch.setattr(settings, "shift", 0, raising=False)

    def function(x):
        return scaled(jagged.remap(x, model.table)) * model.layers[0]["scale"] + (
            model.bias + settings.shift
        )

    jitted = jagged.jit(function)
    for change in [
        lambda: None,
        lambda: monkeypatch.setitem(globals(), "SCALE", 3),
        lambda: monkeypatch.setattr(settings, "shift", 4),
        lambda: monkeypatch.setattr(Model, "bias", 5),
        lambda: model.layers[0].update(scale=6.0),
        lambda: setattr(model, "table", jagged.StatelessTable(1, first_slot=7)),
    ]:
        change()
        assert jitted(X).to_list() == function(X).to_list()


def test_names_that_appear_later(monkeypatch):
    class Derived(Model):
        pass

    def function(x, scale=1):
        later = [getattr(holder, "later", 1) for holder in (settings, Model, function)]
        return abs(x) * scale * Derived.bias * sum(later) + names.get("a", 0)

    jitted, names = jagged.jit(function), {"a": 1}
    for change in [
        lambda: None,
        lambda: monkeypatch.setattr(settings, "later", 2, raising=False),
        lambda: monkeypatch.setattr(Model, "later", 3, raising=False),
        lambda: setattr(function, "later", 4),
        lambda: setattr(Derived, "bias", 5),
        lambda: setattr(function, "__defaults__", (6,)),
        lambda: monkeypatch.setitem(globals(), "abs", operator.neg),
        lambda: names.update(b=names.pop("a")),
    ]:
        change()
        assert jitted(X).to_list() == function(X).to_list()


def test_what_the_function_imports(monkeypatch):
    @jagged.jit
    def function(x):
        from settings import shift

        return x + shift

    monkeypatch.setitem(sys.modules, "settings", settings)
    for shift in (1, 2):
        monkeypatch.setattr(settings, "shift", shift, raising=False)
        assert function(X).to_list()[0] == [1 + shift]


def test_a_cached_function_and_the_import_of_a_library_need_no_more_traces(monkeypatch):
    traces, read_scale = [], functools.cache(lambda: SCALE)

    @jagged.jit
    def function(x):
        import math

        traces.append(None)
        return x * math.floor(read_scale())

    # The first call fills the cache.
    assert [function(X).to_list()[0] for _ in range(4)] == [[2]] * 4
    assert len(traces) == 2
    monkeypatch.setitem(globals(), "SCALE", 3)
    read_scale.cache_clear()
    assert function(X).to_list()[0] == [3]


def test_a_function_that_changes_what_it_reads():
    queue, state = [3, 2, 1], types.SimpleNamespace(step=0)

    def count(x):
        state.step += 1
        return x * state.step

    for jitted in map(jagged.jit, [count, lambda x: x * queue.pop()]):
        assert [jitted(X).to_list()[0] for _ in range(3)] == [[1], [2], [3]]


@pytest.mark.parametrize("read", ["a constant", lambda: "a watched object"])
def test_a_trace_for_other_arguments_changes_what_a_program_has_read(read):
    state = types.SimpleNamespace(step=1)

    @jagged.jit(static_argnames="mode")
    def function(x, mode):
        if mode == "advance":
            state.step += 1
        return x * state.step

    assert [function(X, mode).to_list()[0] for mode in (read, "advance", read)] == [[1], [2], [2]]


def test_a_log_that_can_no_longer_be_watched():
    log, state = [], types.SimpleNamespace(step=1)

    @jagged.jit
    def function(x, entry):
        log.append(np.ones(1) if entry == "array" else entry)
        return x * state.step

    function(X, "text")
    function(X, "array")
    state.step = 2
    assert function(X, "text").to_list()[0] == [2]


def test_a_number_among_the_arguments_is_no_key():
    for function in (lambda x, n: x * {2: 20}.get(n, 0), lambda x, _: x * (x.max_length in {2})):
        with pytest.raises(TypeError, match="static_argnames"):
            jagged.jit(function)(X, 2)


def test_the_captures_of_a_static_argument_and_of_a_pullback():
    @dataclasses.dataclass(eq=False)
    class Config:
        scale: float

    config = Config(2.0)
    static = jagged.jit(lambda x, config: x * config.scale, static_argnames="config")
    pullback = jagged.vjp(lambda w: w * config.scale)
    for config.scale in (2.0, 3.0):
        assert static(X, config).to_list()[0] == [config.scale]
        assert pullback(np.ones(1), np.ones(1)).tolist() == [config.scale]


def test_what_a_static_argument_or_a_computed_name_reaches():
    class Config:
        scale = 2.0

    class Noise:
        def draw(self):
            return random.random()

    config = Config()
    static = jagged.jit(lambda x, config: x * config.scale, static_argnames="config")
    by_name = jagged.jit(lambda x, name: x * getattr(Config, name, 1.0))
    assert by_name(X, "later").to_list()[0] == [1]
    for Config.scale in (2.0, 3.0):
        Config.later = Config.scale
        results = static(X, config), by_name(X, "scale"), by_name(X, "later")
        assert [x.to_list()[0] for x in results] == [[Config.scale]] * 3
    noisy = jagged.jit(lambda x, noise: x * noise.draw(), static_argnames="noise")
    noise = Noise()
    assert noisy(X, noise).to_list() != noisy(X, noise).to_list()


def test_a_static_argument_names_more_of_what_the_function_reaches(monkeypatch):
    def read(module):
        return module.factor * getattr(module, "later", 1)

    jitted = jagged.jit(lambda x, read: x * read(settings) * SCALE, static_argnames="read")
    for holder, name, value, expected in [
        (vars(settings), "factor", 1, 2),
        (vars(settings), "factor", 3, 6),
        (vars(settings), "later", 5, 30),
        (globals(), "SCALE", 1, 15),
    ]:
        monkeypatch.setitem(holder, name, value)
        assert jitted(X, read).to_list()[0] == [expected]


def test_a_function_that_can_reach_no_array_is_traced_once_for_each_kind():
    traces, table = [], jagged.HashedTable(8)

    @jagged.jit
    def function(x):
        traces.append(x.dtype.name)
        return scaled(jagged.remap(x, table)) + np.int8(1)

    for x in [X, X.astype("int32")] * 3:
        table.update(x)
        function(x)
    assert traces == ["int64", "int32"]


def test_programs_that_differ_only_in_python_share_their_code():
    pick = jagged.jit(lambda batch: batch["ids"][batch["rows"]])
    pick({"ids": X, "rows": [0], "request": ""})
    with jagged.profile() as counts:
        for number in range(1, 30):
            batch = {"ids": X, "rows": [0] * number, "request": f"r{number}"}
            assert pick(batch).to_list() == [[1]] * number
    assert counts.compilations == counts.cache_loads == 0


def test_a_function_with_endless_keys_evicts_only_its_own_programs(monkeypatch):
    monkeypatch.setattr(program_cache, "_functions", type(program_cache._functions)())
    monkeypatch.setattr(program_cache, "MOST_PROGRAMS", 10)
    steady, endless = jagged.jit(lambda x: x + 1), jagged.jit(lambda x, request: x + 1)
    steady(X)
    for number in range(40):
        assert endless(X, f"r{number}").to_list() == [[2], [3, 4]]
    assert (len(steady._programs.by_key), len(endless._programs.by_key)) == (1, 9)


def test_a_list_of_numbers_may_change_its_dtype():
    values = jagged.jit(lambda x, entries: x.with_values(entries))
    assert values(X, [1, 2, 3]).to_list() == [[1], [2, 3]]
    assert values(X, [1, 2.5, 3]).to_list() == [[1], [2.5, 3]]


def reshape(array):
    array.shape = 4, 1


def write_to_base(array):
    array.base[-1] += 1


def reinterpret(array):
    array.dtype = np.int64


@pytest.mark.parametrize("change", [lambda a: a.fill(7), reshape, write_to_base, reinterpret])
def test_a_small_array_is_compared_until_it_changes(change):
    weights, traces = np.arange(5.0)[:4], []

    def function(x):
        traces.append(None)
        return jagged.embed(weights, x) * float(weights.base.sum())

    jitted = jagged.jit(function)
    assert [jitted(X).to_list() for _ in range(3)] == [[[10], [20, 30]]] * 3
    assert len(traces) == 1
    for _ in range(2):
        change(weights)
        assert jitted(X).to_list() == function(X).to_list()


def test_an_array_that_is_made_of_a_small_one_is_new_in_each_call():
    weights = np.arange(3.0)
    jitted = jagged.jit(lambda x: x.with_values(weights * 2))
    jitted(X).values[:] = 9
    assert jitted(X).to_list() == [[0], [2, 4]]


def test_an_object_of_a_c_type_with_no_constructor():
    cells = (weights := np.ones(3)).flat
    jitted = jagged.jit(lambda x: x * cells[0])
    jitted(X)
    weights[0] = 7
    assert jitted(X).to_list() == [[7], [14, 21]]


def test_a_zone_that_is_set_in_place():
    times = np.arange(3).astype("M8[s]")
    jitted = jagged.jit(lambda x: x.with_values(times))
    jitted(X)
    times.dtype = np.dtype("M8[s]", metadata={"timezone": "UTC"})
    assert jitted(X).dtype.metadata == {"timezone": "UTC"}


@dataclasses.dataclass(frozen=True)
class Holder:
    value: object
    note: object = dataclasses.field(default=None, compare=False)


class Named:
    __slots__ = ("name", "parts")

    def __init__(self, name, scale):
        self.name, self.parts = name, {"scale": scale, "whole": self}

    def __eq__(self, other):
        return self.name == other.name

    def __hash__(self):
        return hash(self.name)


def tagged(kind, value):
    """Two equal instances of a subclass, whose attributes differ."""
    subclass = type("Tagged", (kind,), {})
    pair = subclass(value), subclass(value)
    pair[0].scale, pair[1].scale = 0, 1
    return *pair, lambda own: own.scale


@pytest.mark.parametrize(
    ("first", "second", "read"),
    [
        tagged(str, "m"),
        tagged(float, 2.0),
        tagged(tuple, [1]),
        (Holder(1, memoryview(bytearray(1))), Holder(1, [1]), lambda own: own.note[0]),
        (Holder(1, 0), Holder(1, 1), lambda own: own.note),
        (Named("a", 0), Named("a", 1), lambda own: own.parts["scale"]),
        (Named("a", np.zeros(1)), Named("a", np.ones(1)), lambda own: own.parts["scale"][0]),
        (Holder(2), Holder(2.0), lambda own: own.value),
        (frozenset([2]), frozenset([2.0]), min),
        (range(0), range(3, 3), lambda own: own.start),
    ],
)
def test_static_arguments_that_are_equal_but_differ(first, second, read):
    x = jagged.from_list([[100]], "i1")
    jitted = jagged.jit(lambda x, own: x * read(own), static_argnames="own")
    for own in first, second:
        assert jitted(x, own).to_list() == (x * read(own)).to_list()


def test_a_change_while_another_thread_ends_its_trace(monkeypatch):
    jitted, floats, add = jagged.jit(scaled), X * 1.0, program_cache.Programs.add

    def change_and_add(*arguments):
        monkeypatch.setattr(program_cache.Programs, "add", add)
        monkeypatch.setitem(globals(), "SCALE", 5)
        (other := threading.Thread(target=jitted, args=[floats])).start()
        other.join()
        add(*arguments)

    monkeypatch.setattr(program_cache.Programs, "add", change_and_add)
    assert jitted(X).to_list() == [[2], [4, 6]]
    assert jitted(X).to_list() == [[5], [10, 15]]
