"""The back end of `torch.compile`. It takes what loses padding, and Inductor the rest."""

import copy
import itertools
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, fx
from torch._dynamo.graph_deduplication import _stable_topological_sort
from torch._library.fake_impl import allocate_size

from ..._core.elements import dtype_named
from .._arrays import torch_dtype
from .._custom_ops import define
from .._recipe import add_residuals, read
from .._record import describe_results
from .._run import find_runner
from .edits import Editor
from .importer import list_tensors, value_of
from .regions import Planner, Region, describe
from .writes import changes_metadata

# After these, an op means something else than it does alone.
_SWITCHES = re.compile("autocast|_nesting|dual_level|functionalize")


def _make_outputs(text: str, tensors: list[Tensor], sizes: Sequence[Any] | None, _: object) -> Any:
    """The op's integers are the sizes of its outputs. Those of residuals depend on the masks."""
    recipe, symbols = read(text), tensors[0].fake_mode.shape_env
    left = itertools.chain(sizes or (), map(allocate_size, itertools.repeat(symbols)))
    return [
        tensors[0].new_empty(
            [next(left) for _ in own["shape"]], dtype=torch_dtype(dtype_named(own["element"]))
        )
        for own in recipe.pick_outputs(describe_results(recipe.source)["results"])
    ]


_unpadded = define("unpadded", _make_outputs).default


def _replace(editor: Editor, region: Region) -> None:
    last = region.nodes[-1]
    sizes = [
        n for node in region.outputs for n in editor.add_shape(last, value_of(node).shape) or ()
    ]
    recipe = region.write_recipe()
    if any(value_of(node).requires_grad for node in region.outputs):
        recipe = add_residuals(recipe)
    with value_of(region.outputs[0]).fake_mode.shape_env.ignore_fresh_unbacked_symbols():
        call = editor.add(last, _unpadded, recipe, region.inputs, sizes, [])
    for number, old in enumerate(region.outputs):
        new, order = editor.add(last, operator.getitem, call, number), value_of(old).dim_order()
        # A later `view` may count on the order in memory.
        if list(order) != sorted(order):
            stored = editor.add(last, torch.permute, new, order)
            dense = editor.add(last, torch.clone, stored, memory_format=torch.contiguous_format)
            new = editor.add(last, torch.permute, dense, list(map(order.index, sorted(order))))
        old.replace_all_uses_with(new, lambda user: user not in region.nodes)


def _plan(module: fx.GraphModule, counts: bool) -> tuple[Editor, list[Region], list[str]]:
    """Regions in a copy of the graph, and a line for each node that has a reason to stay."""
    graph = copy.deepcopy(module.graph)
    for node, old in zip(graph.nodes, module.graph.nodes, strict=True):
        if hasattr(old, "_dynamo_source"):
            node._dynamo_source = old._dynamo_source
    fakes = list_tensors([value_of(node) for node in graph.nodes])
    mode = next((x.fake_mode for x in fakes if hasattr(x, "fake_mode")), None)
    editor = Editor(graph, mode)
    if mode is None or any(_SWITCHES.search(str(node.target)) for node in graph.nodes):
        return editor, [], ["a graph that switches autocast or uses torch.func stays with PyTorch"]
    if changer := next(filter(changes_metadata, graph.nodes), None):
        reason = "changes more of a tensor than its elements, so its graph stays with PyTorch"
        return editor, [], [f"{describe(changer)} {reason}"]
    has_gradients = any(x.requires_grad and x.grad_fn for x in fakes)
    if has_gradients and any("inference_mode" in str(node.target) for node in graph.nodes):
        return editor, [], ["a graph with gradients and inference mode stays with PyTorch"]
    editor.mark_grad_modes()
    editor.free_sizes()
    editor.avoid_mutation()
    editor.expose_dropout()
    if has_gradients:
        editor.expose_gradients()
    planner = Planner(graph, mode, has_gradients, counts)
    regions = planner.find_regions()
    reasons = [
        f"{describe(node)} {planner.reasons[node]}"
        for node in graph.nodes
        if node in planner.reasons and node not in editor.helpers
    ]
    return editor, regions, list(dict.fromkeys(reasons))


def replace_regions(module: fx.GraphModule) -> fx.GraphModule:
    editor, regions, _ = _plan(module, counts=False)
    for region in regions:
        _replace(editor, region)
    if regions:
        _stable_topological_sort(editor.graph, {node: set() for node in editor.graph.nodes})
        taken = {node for region in regions for node in region.nodes}
        editor.graph.eliminate_dead_code(lambda node: node not in taken)
        module.graph = editor.graph
    return module


def compile_graph(
    module: fx.GraphModule, inputs: list[Any], mode: str | None = None, options: Any = None
) -> Any:
    """`torch.compile(model, backend="jagged")` calls this. `mode` and `options` are Inductor's."""
    return torch._TorchCompileInductorWrapper(mode, options, None)(replace_regions(module), inputs)


def explain_unpadding(model: Callable[..., Any], *args: Any, **kwargs: Any) -> str:
    """What `torch.compile(model, backend="jagged")` takes, how much padding that removes from these
    arguments, and why the rest stays. It calls the model once."""
    lines = []

    def count(module: fx.GraphModule, _: object) -> Callable[..., Any]:
        editor, regions, reasons = _plan(module, counts=True)

        def run(*inputs: Any) -> Any:
            interpreter = fx.Interpreter(module, garbage_collect_values=False, graph=editor.graph)
            results = interpreter.run(*inputs)
            for region in regions:
                tensors = [interpreter.env[node] for node in region.inputs]
                kept, cells = map(len, find_runner(region.write_recipe(2))(tensors, (), ())[-2:])
                saved = 1 - kept / max(cells, 1)
                lines.append(
                    f"{describe(region.sinks[-1])} drops the padding of {len(region.nodes)} ops: "
                    f"{kept:,} of {cells:,} cells are computed, so {saved:.0%} are not"
                )
            lines.extend(reasons)
            return results

        return run

    def call() -> Any:
        return model(*args, **kwargs)

    # TorchDynamo remembers each code object, and gives up on one that it has compiled too often.
    call.__code__ = call.__code__.replace()
    torch.compile(call, backend=count, dynamic=False, isolate_recompiles=True)()
    return "\n".join(lines or ["nothing is taken, since no mask drops the cells of a product"])
