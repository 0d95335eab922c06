"""`freeze`: a back end for `torch.compile`, which puts native calls in place of runs of our layers.

`graph` says what a captured graph's nodes are, `layers` and `elements` recognise and fuse ours, `rewriting` joins
them into runs, and `runs` and `memory` plan a run for each size of input.
"""

import copy
import inspect
import itertools
import operator
import threading
import types
import weakref
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, fx, nn

from stridewise._errors import warn
from stridewise.torch._dispatch import following_torchs_threads
from stridewise.torch._freeze.memory import Arena
from stridewise.torch._freeze.rewriting import Rewritten

_numbers = itertools.count()
_version = operator.attrgetter("_version")


def _call(model: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return model(*args, **kwargs)


class Frozen:
    """What `freeze` returns. It is called like the model, from any number of threads."""

    def __init__(self, model: nn.Module) -> None:
        with torch.inference_mode(False):
            self._model = _copy_of(model).eval().requires_grad_(False)
        own = *self._model.parameters(), *self._model.buffers()
        self._constants: dict[int, Tensor] = {id(tensor): tensor for tensor in own}
        self._rewritten: dict[tuple[Any, ...], Rewritten] = {}
        self._arena, self._rewriting = Arena(), threading.Lock()
        self._graphs, self._warnings = 0, list[str]()
        self._warned = 0
        self._compiled: Callable[..., Any] = self._compile()

    def _compile(self) -> Callable[..., Any]:
        # PyTorch keeps a back end for good, and so must not keep the weights.
        frozen = weakref.proxy(self)

        def backend(graph: fx.GraphModule, examples: list[Any]) -> Callable[..., Any]:
            frozen._note_capture(graph)
            # One graph may serve several layers of a kind, each with its own weights.
            places = [i for i, example in enumerate(examples) if id(example) in frozen._constants]
            return lambda *values: frozen._for_weights(graph, places, values)(*values)

        # PyTorch counts compilations, and learns which sizes vary, for each function.
        own = types.FunctionType(_call.__code__.replace(co_name=f"frozen_{next(_numbers)}"), globals())
        options: Any = {"isolate_recompiles": True, "recompile_limit": 64}
        known = options.keys() & inspect.signature(torch.compile).parameters
        compiled: Callable[..., Any] = torch.compile(
            own, backend=backend, **{key: options[key] for key in known}
        )
        return compiled

    def _note_capture(self, graph: Any) -> None:
        self._graphs += 1
        if graph.compile_subgraph_reason.graph_break:
            self._note("only in parts", graph.compile_subgraph_reason.reason)

    def _note(self, how: str, reason: object) -> None:
        message = f"freeze: the model could be captured {how}, and PyTorch runs the rest: "
        message += str(reason).strip().partition("\n")[0]
        if message not in self._warnings:
            self._warnings.append(message)

    def _for_weights(self, graph: fx.GraphModule, places: list[int], values: tuple[Any, ...]) -> Rewritten:
        places = [i for i in places if id(values[i]) in self._constants]
        weights = [values[i] for i in places]
        key = graph, len(places) and (*places, *map(id, weights))
        found = self._rewritten.get(key)
        if found is not None and found.versions == list(map(_version, weights)):
            return found
        with self._rewriting:
            if (found := self._rewritten.get(key)) is None:
                constants = dict(zip(places, weights, strict=True))
                return self._rewritten.setdefault(key, Rewritten(graph, constants, self._arena))
            # The model writes to these, so they are no constants.
            changed = [
                id(w) for w, version in zip(weights, found.versions, strict=True) if w._version != version
            ]
            if not changed:
                return found
            del self._rewritten[key]
            for identity in changed:
                self._constants.pop(identity, None)
        return self._for_weights(graph, places, values)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with torch.no_grad(), following_torchs_threads():
            try:
                result = self._compiled(self._model, args, kwargs)
            except torch._dynamo.exc.TorchDynamoException as failure:
                # If the arguments are at fault, this raises PyTorch's usual error.
                result = _call(self._model, args, kwargs)
                self._compiled = _call
                self._note("not at all", failure)
        if not self._graphs and not self._warnings:
            self._note("not at all", "torch.compile found no operators in it")
        while self._warned < len(self._warnings):
            self._warned += 1
            warn(self._warnings[self._warned - 1])
        return result

    def report(self) -> str:
        """What the calls so far have had fused, and what they have left to PyTorch."""
        lines = list(self._warnings)
        for number, graph in enumerate(list(self._rewritten.values()), 1):
            lines.append(f"graph {number}: {len(graph.runs)} native call{'s' * (len(graph.runs) != 1)}")
            ours = Counter(" + ".join(layer.names) for run in graph.runs for layer in run.layers)
            for heading, counts in ("ours", ours), ("PyTorch's", graph.left):
                lines += [f"  {heading}: {count} x {name}" for name, count in counts.most_common()]
            declined = sorted(reason for run in graph.runs for reason in run.declined)
            lines += [f"  PyTorch's, at some sizes: a whole call, for {reason}" for reason in declined]
        return "\n".join(lines) or "nothing has run yet"

    def __reduce__(self) -> tuple[Any, ...]:
        return freeze, (self._model,)


def _copy_of(model: nn.Module) -> nn.Module:
    # The older `weight_norm` leaves computed weights as attributes, which PyTorch refuses to copy.
    computed = [
        value
        for module in model.modules()
        for value in vars(module).values()
        if isinstance(value, Tensor) and not value.is_leaf
    ]
    return copy.deepcopy(model, {id(tensor): tensor.detach().clone() for tensor in computed})


def freeze(model: nn.Module) -> Frozen:
    """A copy of the model for inference, with batch norms folded and activations and residuals fused.

    It is in evaluation mode, and records no gradients. The first call takes seconds, as does the first at
    another size: `torch.compile` then captures the model. Other operators stay with PyTorch.

    >>> frozen = freeze(nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten()))
    >>> frozen(torch.ones(1, 3, 10, 10)).shape
    torch.Size([1, 512])
    >>> print(frozen.report())
    graph 1: 1 native call
      ours: 1 x conv2d + batch_norm + relu
      PyTorch's: 1 x flatten
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"model: got a {type(model).__name__}; expected a torch.nn.Module")
    return Frozen(model)


# Pickles name it by its public home.
freeze.__module__ = "stridewise.torch"
