"""What the gradients of gathers share."""

import reference

from ..ragged import BLANK

DYNAMIC = -(2**63)


def upstream_for(s, element, forward, *operands):
    return s.argument(element, lambda case, *x: case.like(forward(*x), element), *operands)


def scatter_add(x, numbers, upstream):
    is_read = numbers.data != BLANK
    sums = reference.scatter_add(len(x.data), numbers.data[is_read], upstream.data[is_read])
    return x.holding(sums)
