"""Fusing our layers, and joining those that follow each other into runs."""

import operator
from collections import Counter
from collections.abc import Mapping
from typing import Any

from torch import Tensor, fx
from torch.fx import Node

from stridewise.torch._freeze import graph as nodes
from stridewise.torch._freeze.elements import NotOurs, steps_for
from stridewise.torch._freeze.layers import Concatenation, Convolution, Elementwise, Layer, layer_of
from stridewise.torch._freeze.memory import Arena
from stridewise.torch._freeze.runs import Run


class _Stretch:
    """Consecutive nodes that we run. Nothing writes between them, so they may be reordered."""

    def __init__(self, constants: Mapping[Node, Tensor]) -> None:
        self.constants = constants
        self.nodes: list[Node] = []
        #: By their results, in the order in which they run.
        self.layers: dict[Node, Layer] = {}
        self._padded: Convolution | None = None

    def take(self, node: Node) -> bool:
        """Adds the node if our kernels can run it, and returns whether it did."""
        if nodes.name_of(node) == "pad":
            taken = self._take_padding(node)
        elif layer := self._padded or layer_of(node, self.constants):
            # PyTorch does these as quickly, so they are taken only to avoid splitting a run.
            is_glue = isinstance(layer, Concatenation) or layer.names == ["mean"]
            taken, self._padded = not is_glue or self._has_any(layer.reads()), None
            if taken:
                self.layers[node] = layer
        else:
            taken = nodes.is_data(node) and self._take_steps(node)
        if taken:
            self.nodes.append(node)
        return taken

    def _has_any(self, tensors: list[Node]) -> bool:
        return any(tensor in self.layers for tensor in tensors)

    def _take_padding(self, node: Node) -> bool:
        user = node.next
        while (
            user in self.constants
            or user.op in ("placeholder", "get_attr")
            or (nodes.is_number(user) and node not in user.all_input_nodes)
        ):
            user = user.next
        layer = layer_of(user, self.constants) if list(node.users) == [user] else None
        if not isinstance(layer, Convolution):
            return False
        args, kwargs = nodes.arguments_of(node, self.constants)
        try:
            layer.absorb_padding(*args, **kwargs)
        except (NotOurs, TypeError):
            return False
        layer.names.insert(0, "pad")
        self._padded = layer
        return True

    def _take_steps(self, node: Node) -> bool:
        ways = steps_for(node, self.constants)
        if not ways or not self._has_any(node.all_input_nodes):
            return False
        if nodes.works_in_place(node) and not self._make_out_of_place(node):
            return False
        # The latest layer is likeliest to have its results in registers.
        for x, steps in sorted(ways, key=lambda way: way[0], reverse=True):
            is_alone = len(x.users) == 1 and all(step.operand is not x for step in steps)
            if is_alone and x in self.layers and self.layers[x].absorb(steps):
                layer = self.layers.pop(x)
                break
        else:
            layer = Elementwise(ways[0][0])
            layer.absorb(ways[0][1])
        layer.names.append(nodes.name_of(node))
        self.layers[node] = layer
        return True

    def _make_out_of_place(self, node: Node) -> bool:
        """Makes an in-place node out-of-place by redirecting later readers, unless there may be a view."""
        target = node.args[0]
        # A layer's result is new, and no view is made of it within a stretch.
        if not isinstance(target, Node) or target not in self.layers:
            return False
        target.replace_all_uses_with(node, lambda user: user > node)
        return True


class Rewritten:
    """A captured graph with our layers fused. `weights` are its constant inputs, by index."""

    def __init__(self, captured: fx.GraphModule, weights: Mapping[int, Tensor], arena: Arena) -> None:
        self._runs: list[Run] = []
        #: PyTorch's calls.
        self._left: Counter[str] = Counter()
        source = nodes.simplified(captured.graph)
        self._constants = nodes.fold_constants(source, weights)
        inputs = nodes.inputs_of(source)
        self.written = [x for i, x in weights.items() if inputs[i] not in self._constants]
        self._versions = [(x, x._version) for i, x in weights.items() if inputs[i] in self._constants]
        order = self._in_stretches(source)
        ours = {node for each in order if isinstance(each, _Stretch) for node in each.nodes}
        free = nodes.nodes_with_free_strides(source, ours)

        self._graph, self._attributes = fx.Graph(), dict[str, Any]()
        self._copies: dict[Node, Node] = {}
        for each in order:
            if isinstance(each, _Stretch):
                self._add_run(Run(each.nodes, each.layers, self._constants, free, arena))
                continue
            if each.op in ("get_attr", "call_module"):
                self._attributes[str(each.target)] = operator.attrgetter(str(each.target))(captured)
            if each.op.startswith("call") and not nodes.is_number(each):
                self._left[nodes.name_of(each) or str(getattr(each.target, "__name__", each.target))] += 1
            self._copies[each] = self._graph.node_copy(each, self._copy_of)
        self._forward = fx.GraphModule(self._attributes, self._graph).forward

    def __call__(self, *values: Any) -> Any:
        return self._forward(*values)

    def changed_weights(self) -> list[Tensor]:
        return [x for x, version in self._versions if x._version != version]

    def report(self) -> str:
        lines = [f"{len(self._runs)} native call{'s' * (len(self._runs) != 1)}"]
        ours = Counter(" + ".join(layer.names) for run in self._runs for layer in run.layers)
        for heading, counts in ("ours", ours), ("PyTorch's", self._left):
            lines += [f"{heading}: {count} x {name}" for name, count in counts.most_common()]
        declined = sorted(reason for run in self._runs for reason in run.declined)
        lines += [f"PyTorch's at some sizes: a whole call, for {reason}" for reason in declined]
        return "\n  ".join(lines)

    def _in_stretches(self, source: fx.Graph) -> list[Node | _Stretch]:
        order: list[Node | _Stretch] = []
        stretch = _Stretch(self._constants)
        for node in source.nodes:
            if node in self._constants and node.op != "placeholder":
                continue
            # Sizes that do not come from the stretch are worked out before it.
            is_aside = node.op in ("placeholder", "get_attr") or (
                nodes.is_number(node) and not set(node.all_input_nodes) & set(stretch.nodes)
            )
            if is_aside or not stretch.take(node):
                if stretch.nodes and not is_aside:
                    order.append(stretch)
                    stretch = _Stretch(self._constants)
                order.append(node)
        return order

    def _attribute(self, value: Any) -> Node:
        name = f"frozen_{len(self._attributes)}"
        self._attributes[name] = value
        return self._graph.create_node("get_attr", name)

    def _copy_of(self, node: Node) -> Node:
        if node not in self._copies:
            self._copies[node] = self._attribute(self._constants[node])
        return self._copies[node]

    def _add_run(self, run: Run) -> None:
        self._runs.append(run)
        results = self._graph.call_method("run", (self._attribute(run), *map(self._copy_of, run.inputs)))
        for place, output in enumerate(run.outputs):
            self._copies[output] = self._graph.call_function(operator.getitem, (results, place))
