"""The benchmark rows by id. Each yields its cases one at a time, as their inputs are large."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from cases import Case
from rows_attention import a4, a5, forward
from rows_dlrm import m1, m2
from rows_embeddings import e1, e2
from rows_events import m5
from rows_features import f1, f2
from rows_from_dense import from_dense
from rows_gather import g2, g3
from rows_handed_over import h1
from rows_keyed import k1, k2
from rows_mask import g1
from rows_models import m3, m4
from rows_pad import p1, p2
from rows_padded import m6
from rows_products import d1, d2
from rows_remap import r1, r2, r3, r4
from rows_scans import w1, w4
from rows_select import g4, g5
from rows_sort import w2, w3
from rows_to_dense import t1, t2, t3, t4
from rows_torch import r1_torch, t1_torch, t2_torch
from sweep import SWEEPS

ROWS: dict[str, Callable[[], Iterator[Case[Any]]]] = {
    "T1": t1,
    "T2": t2,
    "T3": t3,
    "T4": t4,
    "from_dense": from_dense,
    "P1": p1,
    "P2": p2,
    "G1": g1,
    "G2": g2,
    "G3": g3,
    "G4": g4,
    "G5": g5,
    "F1": f1,
    "F2": f2,
    "R1": r1,
    "R2": r2,
    "R3": r3,
    "R4": r4,
    "K1": k1,
    "K2": k2,
    "W1": w1,
    "W2": w2,
    "W3": w3,
    "W4": w4,
    "D1": d1,
    "D2": d2,
    **{f"A{number}": partial(forward, number) for number in (1, 2, 3)},
    "A4": a4,
    "A5": a5,
    "E1": e1,
    "E2": e2,
    "M1": m1,
    "M2": m2,
    "M3": m3,
    "M4": m4,
    "M5": m5,
    "M6": m6,
    "H1": h1,
    "T1-torch": t1_torch,
    "T2-torch": t2_torch,
    "R1-torch": r1_torch,
    **SWEEPS,
}
