"""Draws jagged's speed beside the fastest peer's, and beside a copy's."""

import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from peers import COPY
from records import Record

NAMES = {
    "T1": "to_dense, tiny",
    "T2": "to_dense, short rows",
    "T3": "to_dense, wide rows",
    "T4": "to_dense, a view",
    "P1": "pad an image",
    "P2": "pad channels",
    "G1": "a[mask]",
    "G2": "a[rows]",
    "G3": "a[i[:, None], j]",
    "G4": "x[rows], short",
    "G5": "x[rows], long",
    "F1": "fused to remap",
    "F2": "fused to embed",
    "R1": "sorted remap",
    "R2": "hashed remap",
    "R3": "sorted update",
    "R4": "sparse sorted update",
    "K1": "keyed remap",
    "K2": "keyed pooling",
    "W1": "softmax",
    "W2": "sort",
    "W3": "top_k, unique",
    "W4": "cumsum",
    "D1": "matmul",
    "D2": "a matrix for each row",
    "A1": "attention",
    "A2": "causal attention",
    "A3": "attention, short rows",
    "A4": "attention with gradients",
    "A5": "HSTU attention",
    "E1": "Adagrad step",
    "E2": "quantized bags",
    "M1": "DLRM step",
    "M2": "TorchRec step",
    "M3": "SASRec, HSTU",
    "M4": "MiniLM",
    "M5": "click features",
    "M6": "padded models",
    "H1": "handed to IREE",
}


def _plot(axes: Any, title: str, run: Sequence[Record], ids: list[str], is_copy: bool) -> None:
    counts = sorted({record.threads for record in run})
    for number, threads in enumerate(counts):
        dots = [
            (other.median_us / ours.median_us, ids.index(record.id) + 0.3 * number - 0.15)
            for record in run
            if record.threads == threads and (ours := record.ours())
            if (other := record.best(COPY) if is_copy else record.fastest_peer())
        ]
        label = f"{threads} thread{'s' if threads > 1 else ''}"
        axes.scatter([x for x, _ in dots], [y for _, y in dots], s=16, label=label)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(title=title, xscale="log")
    axes.xaxis.set_major_formatter(lambda ratio, _: f"{ratio:g}x")
    axes.tick_params(which="minor", labelbottom=False)
    axes.grid(alpha=0.25)


def draw(run: Sequence[Record], path: Path) -> None:
    """Each dot is a case. The suffix of `path` gives the format."""
    ids = list(dict.fromkeys(record.id for record in run))
    figure = importlib.import_module("matplotlib.figure").Figure(
        figsize=(9, 1.2 + 0.24 * len(ids)), layout="constrained"
    )
    left, right = figure.subplots(1, 2, sharey=True)
    _plot(left, "Speed over the fastest peer", run, ids, is_copy=False)
    _plot(right, "Speed over a copy of the result", run, ids, is_copy=True)
    labels = [f"{NAMES.get(row_id, '')}  {row_id}" for row_id in ids]
    left.set_yticks(range(len(ids)), labels)
    left.set_ylim(len(ids) - 0.4, -0.6)
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    # Text stays text in an SVG file, which keeps it small.
    with importlib.import_module("matplotlib").rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)
