"""Analysis of Dynamo's FX graphs. Each node has a fake tensor as an example of its value."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, fx
from torch._subclasses.fake_tensor import FakeTensor
from torch.fx import Node
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from stridewise.torch._tensors import FLOAT_TYPES

Shape = tuple[int, ...]

_TORCH_MODULES = {"torch", "torch.nn.functional", "torch._C._nn", "torch._jit_internal", "_operator"}
_IN_PLACE_OPERATORS = {
    "iadd": "add",
    "isub": "sub",
    "imul": "mul",
    "itruediv": "truediv",
    "setitem": "setitem",
}
#: Each may return its argument itself.
_MAY_DO_NOTHING = {
    "to",
    "float",
    "double",
    "type_as",
    "contiguous",
    "dropout",
    "dropout1d",
    "dropout2d",
    "dropout3d",
}
#: Their results, and the strides of those, do not depend on their inputs' strides.
_LAYOUT_BLIND = {"linear", "layer_norm", "size"}
#: They take any strides, and whether they return a view does not depend on those.
_LAYOUT_PASSING = {
    *("permute", "transpose", "squeeze", "unsqueeze", "chunk", "split", "cat", "pad", "mean", "sum", "amax"),
    *("add", "sub", "mul", "div", "truediv", "pow", "neg", "sqrt", "rsqrt", "exp", "sin", "clamp", "softmax"),
    *("relu", "leaky_relu", "elu", "gelu", "silu", "mish", "sigmoid", "tanh", "hardtanh", "hardswish"),
    *("hardsigmoid", "prelu", "batch_norm", "group_norm", "getitem"),
}


def example_of(node: Any) -> Any:
    return node.meta.get("example_value") if isinstance(node, Node) else None


def _hint(size: Any) -> int:
    """A size's value in the captured call. Reading the hint adds no guard, unlike `int(size)`."""
    return int(size if isinstance(size, int) else size.node.hint or 0)


def shape_of(node: Node) -> Shape:
    return tuple(map(_hint, example_of(node).shape))


def order_of(node: Node) -> Shape:
    """The axes of PyTorch's result, from the outermost."""
    keys = [
        (-_hint(stride), size == 1)
        for stride, size in zip(example_of(node).stride(), shape_of(node), strict=True)
    ]
    return tuple(sorted(range(len(keys)), key=keys.__getitem__))


def is_data(node: Any, dtype: torch.dtype | None = None) -> bool:
    """Whether it is an N, C, spatial tensor that our kernels can read."""
    x = example_of(node)
    is_plain = type(x) is FakeTensor and x.is_cpu and x.layout is torch.strided and not x.is_neg()
    return (
        is_plain
        and 3 <= x.dim() <= 5
        and x.dtype in FLOAT_TYPES
        and dtype in (None, x.dtype)
        and not x.requires_grad
    )


def is_number(node: Node) -> bool:
    return isinstance(
        example_of(node), torch.SymInt | torch.SymFloat | torch.SymBool | torch.Size | int | float
    )


def _spelling(node: Node) -> str:
    if node.op == "call_method":
        return str(node.target)
    owner = getattr(node.target, "__objclass__", None)
    is_torchs = getattr(node.target, "__module__", None) in _TORCH_MODULES or owner is torch._C.TensorBase
    return str(getattr(node.target, "__name__", "")) if node.op == "call_function" and is_torchs else ""


def name_of(node: Node) -> str:
    """The out-of-place name of PyTorch's function or method; empty for any other node."""
    spelling = _spelling(node)
    return _IN_PLACE_OPERATORS.get(spelling, spelling.removesuffix("_"))


def works_in_place(node: Node) -> bool:
    """Whether it writes to its first argument."""
    spelling = _spelling(node)
    if spelling in _IN_PLACE_OPERATORS or (spelling.endswith("_") and not spelling.endswith("__")):
        return True
    returns_it = (
        bool(node.args) and example_of(node) is not None and example_of(node) is example_of(node.args[0])
    )
    return returns_it and spelling not in _MAY_DO_NOTHING


def storages_of(nodes: Any) -> set[int]:
    """The identities of the storages behind the nodes' values."""
    values = tree_leaves([example_of(node) for node in tree_leaves(nodes)])
    return {x.untyped_storage()._cdata for x in values if type(x) is FakeTensor and x.layout is torch.strided}


def arguments_of(node: Node, values: Mapping[Node, Any]) -> Any:
    """The node's (args, kwargs), with known values in place of nodes."""
    return fx.node.map_arg((node.args, node.kwargs), lambda each: values.get(each, each))


def evaluate(node: Node, values: Mapping[Node, Any]) -> Any:
    args, kwargs = arguments_of(node, values)
    if isinstance(node.target, str):
        return getattr(args[0], node.target)(*args[1:], **kwargs)
    return node.target(*args, **kwargs)


def _does_nothing(node: Node) -> bool:
    if _spelling(node) not in _MAY_DO_NOTHING or not node.args or example_of(node) is None:
        return False
    if "dropout" in _spelling(node):  # Its fake result is a copy even where the real one is not.
        return node.kwargs.get("training", [*node.args, True, True][2]) is False and is_data(node.args[0])
    # Some operators give other strides than their examples have.
    if _spelling(node) == "contiguous" and not all(name_of(user).startswith("conv") for user in node.users):
        return False
    return example_of(node) is example_of(node.args[0])


def _updated_statistics(node: Node) -> list[Any]:
    """The schemas of these norms do not say that they write to their running means and variances."""
    is_instance = "instance_norm" in name_of(node)
    if not is_instance and "batch_norm" not in name_of(node):
        return []
    flag = node.args[5] if len(node.args) > 5 else is_instance
    if node.kwargs.get("use_input_stats" if is_instance else "training", flag) is False:
        return []
    return [*node.args[1:5], node.kwargs.get("running_mean"), node.kwargs.get("running_var")]


def _reshapes_in_place(node: Node) -> bool:
    operator = getattr(torch.ops.aten, _spelling(node), None) if works_in_place(node) else None
    overloads = [getattr(operator, name) for name in operator.overloads()] if operator else []
    return any(torch.Tag.inplace_view in overload.tags for overload in overloads)


def simplified(original: fx.Graph) -> fx.Graph:
    """A copy without the calls that do nothing, and without examples that a later call has reshaped."""
    graph = fx.Graph()
    graph.output(graph.graph_copy(original, {}))
    for node in list(filter(_does_nothing, graph.nodes)):
        node.replace_all_uses_with(node.all_input_nodes[0])
        graph.erase_node(node)
    reshaped = storages_of([node.args[0] for node in filter(_reshapes_in_place, graph.nodes)])
    for node in graph.nodes:
        if storages_of(node) & reshaped:
            del node.meta["example_value"]
    return graph


class _Impure(Exception):
    pass


class _PureOnly(TorchDispatchMode):  # type: ignore[no-untyped-call]
    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if (
            func.namespace != "aten"
            or func._schema.is_mutable
            or torch.Tag.nondeterministic_seeded in func.tags
        ):
            raise _Impure
        return func(*args, **(kwargs or {}))


def inputs_of(graph: fx.Graph) -> list[Node]:
    return [node for node in graph.nodes if node.op == "placeholder"]


def fold_constants(graph: fx.Graph, weights: Mapping[int, Tensor]) -> dict[Node, Tensor]:
    """The value of each node that depends only on `weights`, which are keyed by input index."""
    written = storages_of([node.args[0] for node in graph.nodes if works_in_place(node)])
    written |= storages_of([_updated_statistics(node) for node in graph.nodes])
    for node in graph.nodes:
        if type(x := example_of(node)) is FakeTensor and not x.is_inference() and x._version > 0:
            written |= storages_of(node)
    # The graph's outputs cannot be constants either, since the caller may write to them.
    shared = written | storages_of(graph.output_node().all_input_nodes)
    inputs = inputs_of(graph)
    constants = {
        inputs[i]: x for i, x in weights.items() if (own := storages_of(inputs[i])) and not own & written
    }
    for node in graph.nodes:
        reads = node.all_input_nodes
        if not (_spelling(node) and reads and all(read in constants for read in reads)):
            continue
        if type(example_of(node)) is FakeTensor and not storages_of(node) & shared:
            try:
                with _PureOnly():  # type: ignore[no-untyped-call]
                    value = evaluate(node, constants)
            except _Impure:
                continue
            if value.dtype is example_of(node).dtype:  # Autocast may be on at that place.
                constants[node] = value
    return constants


def nodes_with_free_strides(graph: fx.Graph, ours: set[Node]) -> set[Node]:
    """The nodes whose values may have other strides than PyTorch gives them."""
    free: set[Node] = set()
    for node in reversed(graph.nodes):
        if all(
            user in ours
            or name_of(user) in _LAYOUT_BLIND
            or (name_of(user) in _LAYOUT_PASSING and user in free)
            for user in node.users
        ):
            free.add(node)
    return free
