"""Calls of every op in each of its main forms, for the tests of memory and of bad input.

The parameters of a call name its inputs, which are those of `batches.Batch`.
"""

import inspect
from collections.abc import Callable
from typing import NamedTuple

import jagged
import numpy as np
from batches import KEYS, Types
from jagged import _native, concat, from_dense, getitem, pad, reduce, remap, to_dense
from jagged._core import settings
from jagged._core.elements import element_of
from samples import ROUNDS

LEFT = {"pad_side": "left", "keep": "last"}
USUAL, NARROW = Types(), Types("float16", "int32", 32)
STRIDED = Types("float64", "int64", 17, is_strided=True)
STATELESS = jagged.StatelessTable(1000)

OPS = {
    "from_offsets": lambda values, offsets: jagged.from_offsets(values, offsets),
    "from_lengths": lambda packed_values, groups, lengths: jagged.from_lengths(
        packed_values, [groups, lengths]
    ),
    "from_row_ids": lambda packed_values, row_ids, row_count: jagged.from_row_ids(
        packed_values, row_ids, row_count
    ),
    "assume": lambda even: even.assume(uniform=True),
    "compact": lambda nested: nested.compact(),
    "with_values": lambda x, y: x.with_values(y.values),
    "lengths": lambda x: (x.lengths, x.max_length),
    "to_dense": lambda x, width: to_dense(x, width),
    "to_dense of bytes": lambda bytes, width: to_dense(bytes, width, **LEFT),
    "to_dense of strided values": lambda strided, width: to_dense(strided, width),
    "to_dense with an array fill": lambda vectors, fill: to_dense(vectors, fill=fill),
    "to_dense of two axes": lambda nested, low, width: to_dense(nested, shape=[-1, low, width]),
    "to_dense of bounded rows": lambda short: to_dense(short),
    "to_dense of uniform rows": lambda uniform, width: to_dense(uniform, width),
    "to_dense that may share": lambda even: to_dense(even, copy=False),
    "from_dense": lambda dense, x: from_dense(dense, x, **LEFT),
    "from_dense by lengths": lambda dense, lengths, capacity: from_dense(
        dense, lengths, capacity=capacity
    ),
    "unpad with a capacity": lambda dense, cell_mask, capacity: from_dense(
        dense, mask=cell_mask.astype("int8"), capacity=capacity
    ),
    "unpad": lambda dense, cell_mask: from_dense(dense, mask=cell_mask),
    "repad": lambda x, attention: to_dense(x, mask=attention),
    "rows": lambda x, rows: x[rows],
    "rows of two axes": lambda nested, step: nested[::step],
    "rows with a capacity": lambda bytes, rows, capacity: getitem(bytes, rows, capacity=capacity),
    "rows by a mask": lambda vectors, row_mask: vectors[row_mask],
    "one row": lambda filled, row: filled[row],
    "slices": lambda x, start, step: x[:, start::step],
    "slices by row": lambda x, starts: jagged.slice_rows(x, starts),
    "pairs": lambda filled, rows, ends: filled[rows, ends],
    "jagged mask": lambda x, item_mask: x[item_mask],
    "jagged mask with a capacity": lambda x, item_mask, capacity: getitem(
        x, item_mask, capacity=capacity
    ),
    "some rows": lambda nested, start: nested[start:],
    "one channel": lambda vectors: vectors[..., 0] * 2,
    "jagged positions": lambda x, places: x[places],
    "dense rows": lambda dense, rows: getitem(dense, rows),
    "dense columns": lambda dense, columns: getitem(dense, (slice(None), columns)),
    "columns of a slice": lambda dense, columns: getitem(dense, (slice(1, None), columns)),
    "wide columns": lambda image, ends: getitem(image, (slice(None), ends[:5])),
    "columns of items": lambda vectors, ends: vectors[:, :, ends[:5]],
    "dense concat": lambda dense: concat([dense, dense], 1),
    "dense grid": lambda dense, row_grid, columns: getitem(dense, (row_grid, columns)),
    "dense mask": lambda dense, cell_mask: getitem(dense, cell_mask),
    "dense mask with a capacity": lambda dense, cell_mask, capacity: getitem(
        dense, cell_mask, capacity=capacity
    ),
    "dense pad": lambda dense, low, high: pad(dense, [(1, 0), (low, high)]),
    "dense wrap": lambda image, low, high: pad(image, [(0, 1), (low, high), (1, 0)], mode="wrap"),
    "jagged pad": lambda x, low, high: pad(x, [(0, 0), (low, high)]),
    "jagged edge": lambda filled, low, high: pad(filled, [(0, 0), (low, high)], mode="edge"),
    "concat of rows": lambda x, filled: concat([x, filled]),
    "concat in rows": lambda x, dense: concat([x, dense], 1),
    "concat with a capacity": lambda x, y, capacity: concat([x, y], capacity=capacity),
    "padded channels": lambda vectors: pad(vectors, [(0, 0), (0, 0), (1, -1)], mode="symmetric"),
    "regroup": lambda x, groups: jagged.regroup(x, groups),
    "flatten": lambda nested: jagged.flatten(nested),
    "positions": lambda x: jagged.positions(x),
    "mask": lambda x, width: jagged.mask(x, width, pad_side="left"),
    "map": lambda x, y: x * y,
    "map by row": lambda vectors, per_row: vectors - per_row[:, None],
    "embed": lambda embedding, ids: jagged.embed(embedding, ids),
    "weighted sum": lambda x, y: reduce(x, "sum", y),
    "max of vectors": lambda vectors: reduce(vectors, "max"),
    "softmax": lambda x, vectors: (jagged.softmax(x), jagged.log_softmax(vectors)),
    "layer_norm": lambda vectors, fill: jagged.gelu(jagged.layer_norm(vectors, fill)),
    "cumsum": lambda x, nested: (jagged.cumsum(x), jagged.cumsum(nested, reverse=True)),
    "statistics": lambda x, nested: (reduce(x, "argmax"), reduce(nested, "var", axis=(1, 2))),
    "sum across rows": lambda nested: reduce(nested, axis=1),
    "sort": lambda x, raw_ids: (jagged.sort(x), jagged.argsort(raw_ids)),
    "top_k": lambda x, width: jagged.top_k(x, width),
    "unique": lambda x, raw_ids: (jagged.unique(x), jagged.unique(raw_ids, order="first")),
    "unique_ids": lambda raw_ids: jagged.unique_ids(raw_ids),
    "group_by": lambda packed_values, row_ids, row_count: jagged.group_by(
        packed_values, row_ids, row_count
    ),
    "bucketize": lambda x, per_row: jagged.bucketize(x, per_row),
    "repeat": lambda per_row, x: jagged.reshape(jagged.repeat(per_row, x), (1, 1)),
    "hash_bytes": lambda bytes: jagged.hash_bytes(bytes),
    "linear": lambda vectors, embedding: jagged.linear(vectors, embedding, embedding[:, 0]),
    "matmul by row": lambda vectors: vectors @ jagged.outer_sum(vectors, vectors),
    "attention": lambda vectors, width: jagged.attention(
        *[jagged.reshape(vectors, (1, -1))] * 3, window=(width, 1)
    ),
    "hstu_attention": lambda x, y, width: jagged.hstu_attention(
        x[..., None, None], y[..., None, None], x[..., None, None], 2**40, contextual=width
    ),
    "getitem_grad": lambda dense, row_count, width, rows: jagged.getitem_grad(
        dense, (row_count, width), rows
    ),
    "jagged getitem_grad": lambda x, y, places: jagged.getitem_grad(y, x, places),
    "pad_grad": lambda image: jagged.pad_grad(image, [(0, 0), (1, 0), (0, 1)], mode="edge"),
    "embed_grad": lambda vectors, vocabulary, ids: jagged.embed_grad(vectors, vocabulary, ids),
    "sparse embed_grad": lambda vectors, vocabulary, ids: jagged.embed_grad(
        vectors, vocabulary, ids, sparse=True
    ),
    "quantized bags": lambda embedding, ids: reduce(
        jagged.embed(jagged.quantize_rows(embedding), ids)
    ),
    "bags of 4 bits": lambda embedding, keyed: jagged.embed_bags(
        dict.fromkeys(KEYS, jagged.quantize_rows(concat([embedding] * 8, 1), 4)), keyed
    ),
    "sorted remap": lambda raw_ids, sorted_table: remap(raw_ids, sorted_table),
    "hashed remap": lambda raw_list, hashed_table: remap(raw_list, hashed_table),
    "permute": lambda keyed: keyed.permute([1, 0, 1]),
    "split": lambda variable: variable.split([1, 1]),
    "keyed concat": lambda keyed: concat([keyed, keyed]),
    "samples": lambda keyed, samples: keyed[samples],
    "samples by inverse indices": lambda variable, samples: variable[samples],
    "expand": lambda variable: variable.expand(),
}


def _siblings(x, y, rows, width):
    return to_dense(x[rows], width), to_dense(y[rows], width), jagged.mask(x[rows], width)


def _keyed_bag(variable, sorted_table, embedding):
    slots = remap(variable, {KEYS[0]: sorted_table})
    return reduce(jagged.embed(embedding, slots), "sum")


def _parts(values, offsets, keyed):
    x = jagged.from_offsets(values, offsets)
    return x.offsets, x[1:].lengths, keyed[KEYS[1]], remap(keyed.rows, STATELESS)


def _pooled(x, rows):
    return reduce(pad(x[rows][:, 1:], [(0, 0), (1, 1)]), "max")


def _padded(x, low, high, width):
    once = pad(x, [(0, 0), (low, high)])
    return to_dense(pad(concat([once, once], 1), [(0, 0), (high, low)]), width, **LEFT)


CHAINS = {
    "padded chain": _padded,
    "recent ids": lambda raw_ids, rows, width, sorted_table: to_dense(
        remap(raw_ids[rows][:, -width:], sorted_table), width, **LEFT
    ),
    "bag": lambda embedding, ids, rows: reduce(jagged.embed(embedding, ids[rows][:, -50:]), "mean"),
    "keyed bag": _keyed_bag,
    "siblings": _siblings,
    "packed chain": lambda x, y, rows: concat([x[:, :3], pad(y, [(0, 0), (1, 0)])], 1)[rows] + 1,
    "computed rows": lambda x, width: to_dense(x + x, width),
    "narrowed rows": lambda x, rows, per_row: (x - per_row)[rows].astype("int8"),
    "widened bytes": lambda bytes, width: to_dense(bytes, width, **LEFT).astype("float64"),
    "flags of rows": lambda x, width: to_dense(x > 0, width),
    "rows chosen by flags": lambda x, item_mask, rows: jagged.where(item_mask, x, 0)[rows],
    "slow arithmetic": lambda x, width, rows: (to_dense(np.tanh(x), width), np.tanh(x[rows])),
    "sums of selected items": lambda vectors, rows: reduce(vectors[rows]),
    "centered": lambda x: x - reduce(x, "mean"),
    "first of bounded rows": lambda short: to_dense(short[:, :1]),
    "wrapped bounded rows": lambda short: pad(short, [(0, 0), (0, 1)], mode="wrap")[:, ::-1],
    "last of bounded rows": lambda short: (short[:, -1], reduce(short, "mean")),
    "parts": _parts,
    "pullback": lambda per_row, x, rows: jagged.vjp(_pooled)(per_row, x, rows),
    "keyed constructor": lambda packed_values, lengths, row_count, samples: reduce(
        jagged.KeyedJaggedTensor(["a"], packed_values, lengths, None, [[row_count]], samples[None])
    ),
}


def _update_sorted(raw_ids, sorted_table):
    return sorted_table.update_and_remap(raw_ids), sorted_table.state_dict()


def _update_hashed(raw_ids, hashed_table, now):
    return hashed_table.update_and_remap(raw_ids, now=now), hashed_table.state_dict()


def _step(embedding, ids, vectors):
    weights, sums = np.array(embedding), np.zeros(len(embedding), embedding.dtype)
    jagged.RowwiseAdagrad().step(weights, ids, vectors, [sums])
    return weights, sums


UPDATES = {"sorted update": _update_sorted, "hashed update": _update_hashed, "row update": _step}


class Ir:
    """A function in IR, for forms that Python does not make. Its results are lists of int64."""

    def __init__(self, source, results):
        aliases = "!words = tensor<?xi64>\n!ids = !jagged.tensor<?x[?]xi64>\n"
        self.source, self.results = aliases + source, [(np.dtype(np.int64), True)] * results
        self._programs = {}

    def __call__(self, *arguments):
        arrays = [part for one in arguments for part in getattr(one, "_storage", [one])]
        codes = [element_of(np.asarray(array).dtype).dlpack_code for array in arrays]
        checks = str(settings.checks_enabled.get()).lower()
        options = f"target={settings.target()} checks={checks}"
        if options not in self._programs:
            cache = settings.cache_directory()
            self._programs[options] = _native.Program(
                self.source, options, cache, codes, self.results
            )
        return self._programs[options].call(arrays)


class Call(NamedTuple):
    function: Callable
    inputs: list[str]
    types: Types = USUAL


def _ir(inputs, results, source):
    return Call(Ir(source, results), inputs.split())


IR = {
    "bisection": _ir(
        "raw_ids sorted_ids slots",
        1,
        """func.func @main(%x: !ids, %ids: !words, %slots: !words) -> !words {
          %miss = arith.constant -1 : i64
          %y = jagged.remap %x sorted(%ids, %slots) miss %miss : (!ids, !words, !words, i64) -> !ids
          %cut = jagged.getitem %y[:, :9] : (!ids) -> !jagged.tensor<?x[0 to 9]xi64>
          %any = jagged.cast %cut : !jagged.tensor<?x[0 to 9]xi64> to !ids
          %sums = jagged.reduce sum %any : (!ids) -> !words
          return %sums : !words
        }""",
    ),
    "select_keys": _ir(
        "raw_ids row_count samples",
        1,
        """func.func @main(%x: !ids, %rows: index, %samples: !words) -> !words {
          %none = arith.constant 0 : index
          %y = jagged.select_keys %x rows [%none, %rows] order [1, 1] samples %samples interleaved
              : (!ids, index, index, !words) -> !ids
          %values = jagged.values %y : (!ids) -> !words
          return %values : !words
        }""",
    ),
    "regions": _ir(
        "raw_ids row_count",
        3,
        """func.func @main(%x: !ids, %n: index) -> (!words, !words, !words) {
          %zero = arith.constant 0 : i64
          %same, %twice = jagged.multi_map %x : (!ids) -> (!ids, !ids) {
          ^bb0(%item: i64):
            %sum = arith.addi %item, %item : i64
            jagged.yield %item, %sum : i64, i64
          }
          %parities = jagged.scan %twice from %zero : (!ids, i64) -> !ids {
          ^bb0(%left: i64, %right: i64):
            %both = arith.xori %left, %right : i64
            jagged.yield %both : i64
          }
          %bits = jagged.combine %parities from %zero : (!ids, i64) -> !words {
          ^bb0(%left: i64, %right: i64):
            %both = arith.ori %left, %right : i64
            jagged.yield %both : i64
          }
          %most = jagged.row_map %same axis 1 reduces : (!ids) -> !words {
          ^bb0(%item: i64, %length: index):
            %greatest = jagged.across max %item : i64
            jagged.yield %greatest : i64
          }
          %firsts = jagged.mark_firsts %x : (!ids) -> !jagged.tensor<?x[?]xi1>
          %kept = jagged.getitem %x[%firsts] : (!ids, !jagged.tensor<?x[?]xi1>) -> !ids
          %sums = jagged.reduce sum %kept : (!ids) -> !words
          %numbers = jagged.iota %n : (index) -> !words
          %places = jagged.bucketize %sums by %numbers : (!words, !words) -> !words
          return %bits, %most, %places : !words, !words, !words
        }""",
    ),
    "products with regions": _ir(
        "raw_ids",
        1,
        """!heads = !jagged.tensor<?x[?]x1x1xf64>
        func.func @main(%ids: !ids) -> !words {
          %spread = jagged.getitem %ids[:, :, new, new] : (!ids) -> !jagged.tensor<?x[?]x1x1xi64>
          %x = jagged.map %spread : (!jagged.tensor<?x[?]x1x1xi64>) -> !heads {
          ^bb0(%id: i64):
            %byte = arith.trunci %id : i64 to i8
            %real = arith.sitofp %byte : i8 to f64
            jagged.yield %real : f64
          }
          %y = jagged.attend queries(%x) keys(%x) values(%x) query_terms(%ids) key_terms(%ids)
              : (!heads, !heads, !heads, !ids, !ids) -> !heads score {
          ^bb0(%dot: f64, %own: i64, %other: i64):
            jagged.yield %dot : f64
          } mask {
          ^bb0(%own: i64, %other: i64):
            %is_less = arith.cmpi slt, %other, %own : i64
            jagged.yield %is_less : i1
          }
          %sum = jagged.contract_map %x transposed, %y : (!heads, !heads) -> tensor<1x1xf64> {
          ^bb0(%total: f64):
            %size = math.absf %total : f64
            jagged.yield %size : f64
          }
          %first = jagged.getitem %sum[0] : (tensor<1x1xf64>) -> tensor<1xf64>
          %bits = arith.bitcast %first : tensor<1xf64> to tensor<1xi64>
          %words = tensor.cast %bits : tensor<1xi64> to !words
          return %words : !words
        }""",
    ),
    "scatter": _ir(
        "ids embedding",
        1,
        """!table = tensor<?x?xf32>
        !items = !jagged.tensor<?x[?]x?xf32>
        func.func @main(%ids: !ids, %table: !table) -> !words {
          %upstream = jagged.embed %ids in %table : (!ids, !table) -> !items
          %rate = arith.constant 0.5 : f64
          %less = jagged.sparse_step sgd %upstream at %ids into %table with %rate, %rate
              : (!items, !ids, !table, f64, f64) -> !table
          %most = jagged.scatter %upstream at %ids into %less : (!items, !ids, !table) -> !table {
          ^bb0(%sum: f32, %old: f32):
            %greatest = jagged.across max %old : f32
            jagged.yield %greatest : f32
          }
          %list = tensor.collapse_shape %most [[0, 1]] : !table into tensor<?xf32>
          %bits = arith.bitcast %list : tensor<?xf32> to tensor<?xi32>
          %words = arith.extui %bits : tensor<?xi32> to !words
          return %words : !words
        }""",
    ),
    "index_table": _ir(
        "raw_list sorted_ids slots",
        1,
        """func.func @main(%x: !words, %ids: !words, %slots: !words) -> !words {
          %one = arith.constant 1 : i64
          %index = jagged.index_table %ids, %slots miss %one seed %one
              : (!words, !words, i64, i64) -> !words
          %y = jagged.remap %x indexed(%index) : (!words, !words) -> !words
          return %y : !words
        }""",
    ),
    "patched index": _ir(
        "raw_list sorted_ids slots",
        1,
        """func.func @main(%x: !words, %ids: !words, %slots: !words) -> !words {
          %one = arith.constant 1 : i64
          %first = jagged.index_table %ids, %slots miss %one seed %one
              : (!words, !words, i64, i64) -> !words
          %index = jagged.index_table %ids, %slots miss %one seed %one from %first, %ids
              : (!words, !words, i64, i64, !words, !words) -> !words
          %y = jagged.remap %x indexed(%index) : (!words, !words) -> !words
          return %y : !words
        }""",
    ),
    "append_ids": _ir(
        "counts raw_ids capacity",
        1,
        """func.func @main(%earlier: !words, %x: !ids, %limit: index) -> !words {
          %all = jagged.append_ids %earlier, %x limit %limit : (!words, !ids, index) -> !words
          return %all : !words
        }""",
    ),
    "update_sorted": _ir(
        "raw_ids now sorted_ids slots counts last_use random",
        5,
        """func.func @main(%x: !ids, %step: index, %ids: !words, %slots: !words, %counts: !words,
                           %uses: !words, %random: tensor<?xf32>)
            -> (!words, !words, !words, !words, !words) {
          %r:8 = jagged.update_sorted %x step %step table(%ids, %slots, %counts, %uses) distance_lfu
              filter chance random %random {filter_parameter = 0.5}
              : (!ids, index, !words, !words, !words, !words, tensor<?xf32>)
          return %r#0, %r#1, %r#2, %r#3, %r#4 : !words, !words, !words, !words, !words
        }""",
    ),
    "update_hashed": _ir(
        "raw_list hashed_ids expiry now ttl random",
        3,
        """func.func @main(%x: !words, %ids: !words, %expiry: tensor<?xi32>, %now: index,
                           %ttl: index, %random: tensor<?xf32>) -> (!words, !words, !words) {
          %r:7 = jagged.update_hashed %x in #jagged.hashed<max_probe = 4, reserved = 2>
              (%ids, %expiry) now %now ttl %ttl evict ttl random %random {opt_in = 70}
              : (!words, !words, tensor<?xi32>, index, index, tensor<?xf32>)
          return %r#0, %r#1, %r#3 : !words, !words, !words
        }""",
    ),
}


def _calls(functions, wrap=lambda function: function, types=USUAL, suffix=""):
    return {
        name + suffix: Call(wrap(function), list(inspect.signature(function).parameters), types)
        for name, function in functions.items()
    }


CALLS = _calls(OPS | UPDATES) | _calls(CHAINS, jagged.jit) | IR
if ROUNDS > 1:
    CALLS |= _calls(CHAINS, suffix=", eager") | _calls(UPDATES, types=NARROW, suffix=", narrow")
    CALLS |= _calls(OPS | CHAINS, jagged.jit, NARROW, ", narrow")
    CALLS |= _calls(OPS | CHAINS, jagged.jit, STRIDED, ", strided")
