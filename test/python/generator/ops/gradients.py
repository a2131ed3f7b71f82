"""What the gradients of gathers share."""

import numpy as np

from ..ragged import BLANK

DYNAMIC = -(2**63)


def upstream_for(s, element, forward, *operands):
    return s.argument(element, lambda case, *x: case.like(forward(*x), element), *operands)


def scatter_add(x, numbers, upstream):
    sums, is_read = np.zeros(len(x.data), upstream.data.dtype), numbers.data != BLANK
    np.add.at(sums, numbers.data[is_read], upstream.data[is_read])
    return x.holding(sums)
