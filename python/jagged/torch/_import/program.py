"""A program of `torch.export` as IR."""

import torch
from torch.export.graph_signature import InputKind, OutputKind

from .function import UnsupportedError
from .importer import Importer, find_source_line, list_parts, list_tensors, value_of


def import_program(program: torch.export.ExportedProgram) -> str:
    """IR whose `@main` takes the tensors among the program's inputs, and gives its outputs.

    Dynamic sizes stay dynamic, and parameters and buffers become constants. A nested tensor is
    its values and its offsets, and as an input also its `max_seqlen`, if it has one. An op that it
    lacks raises `NotImplementedError`, with that op's name and source line.
    """
    if not isinstance(program, torch.export.ExportedProgram):
        raise TypeError(f"expected a program of torch.export, but got a {type(program).__name__}")
    schemas = (getattr(node.target, "_schema", None) for node in program.graph.nodes)
    if any(schema is not None and schema.is_mutable for schema in schemas):
        inputs = list_tensors(list(map(value_of, program.graph.find_nodes(op="placeholder"))))
        if any(x.is_nested for x in inputs):
            raise UnsupportedError("a program that takes a nested tensor may change none in place")
        program = program.run_decompositions({})
    signature, importer = program.graph_signature, Importer()
    if changed := [
        own.target for own in signature.output_specs if own.kind != OutputKind.USER_OUTPUT
    ]:
        raise UnsupportedError(f"the program changes {changed[0]} in place")
    stored = {**program.state_dict, **program.constants}
    inputs = program.graph.find_nodes(op="placeholder")
    for spec, node in zip(signature.input_specs, inputs, strict=True):
        if torch.is_tensor(fake := value_of(node)) and spec.kind == InputKind.USER_INPUT:
            (importer.add_nested if fake.is_nested else importer.add_argument)(fake)
        elif torch.is_tensor(fake) and node.users:
            importer.add_constant(fake, stored[spec.target])
    mode = torch._guards.detect_fake_mode([value_of(node) for node in inputs])
    for node in program.graph.nodes:
        if node.op == "call_function" and list_tensors(value_of(node)):
            file, line = importer.function.place = find_source_line(node)
            try:
                if isinstance(node.target, torch._ops.HigherOrderOperator):
                    raise UnsupportedError("it has a graph of its own")
                with torch.no_grad():
                    importer.run(node, mode)
            except UnsupportedError as error:
                raise UnsupportedError(
                    f"{file}:{line}: cannot import {node.target}: {error}"
                ) from None
    results = [
        value_of(x) if isinstance(x, torch.fx.Node) else x
        for x in program.graph.output_node().args[0]
    ]
    if not all(map(torch.is_tensor, results)):
        raise UnsupportedError("every output of the program must be a tensor")
    return importer.write(list_parts(results), with_locations=True)
