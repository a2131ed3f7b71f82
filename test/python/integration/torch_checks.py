"""What the tests of jagged.torch share."""

import jagged.torch as jt
import torch
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map


class Calls(TorchDispatchMode):
    """Lists the calls of our custom ops, each as the op and its arguments."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.namespace == "jagged":
            self.seen.append((op, args))
        return op(*args, **(kwargs or {}))

    @property
    def names(self):
        return [op.overloadpacket.__name__ for op, _ in self.seen]


def check_fake_rule(op, recipe, tensors, *numbers):
    with FakeTensorMode(shape_env=ShapeEnv()) as mode:
        fakes = op(recipe, [mode.from_tensor(t, static_shapes=True) for t in tensors], *numbers)
    for fake, real in zip(fakes, op(recipe, tensors, *numbers), strict=True):
        assert fake.dtype == real.dtype
        for promised, size in zip(fake.shape, real.shape, strict=True):
            assert isinstance(promised, torch.SymInt) or promised == size


def floats(*shape, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(*shape, dtype=torch.float64, generator=generator).requires_grad_()


def as_lists(result):
    """Of tensors of either package, and of nests of them."""

    def convert(x):
        if hasattr(x, "stride_per_key"):
            return x.keys, x.stride_per_key, as_lists([x.rows, x._parts.weights, x.inverse_indices])
        return x.to_list() if hasattr(x, "to_list") else x.tolist() if hasattr(x, "tolist") else x

    kinds = jt.JaggedTensor, jt.KeyedJaggedTensor
    return tree_map(convert, result, is_leaf=lambda x: isinstance(x, kinds))


def float_leaves(result):
    return tuple(x for x in tree_leaves(result) if torch.is_tensor(x) and x.is_floating_point())


def compile_whole(function, backend="aot_eager", **options):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend=backend, **options)
