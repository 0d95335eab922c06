"""Having `torch.compile` capture a model, and keeping a rewritten form of each graph that it gives."""

import inspect
import itertools
import threading
import types
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, fx, nn

from stridewise.torch._dispatch import SUPPORTED
from stridewise.torch._freeze.memory import Arena
from stridewise.torch._freeze.rewriting import Rewritten

_numbers = itertools.count()
#: What the compiler's guards call the model.
_MODEL = "L['model']"


def _call(model: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return model(*args, **kwargs)


class Capture:
    """Of a model that nobody else holds."""

    def __init__(self, model: nn.Module) -> None:
        self._model = model
        self._constants: dict[int, Tensor] = {id(x): x for x in (*model.parameters(), *model.buffers())}
        #: By the graph and its weights, since one graph may serve several layers of a kind.
        self._rewritten: dict[tuple[Any, ...], Rewritten] = {}
        self._arena, self._lock = Arena(), threading.Lock()
        #: Whether each call has been one graph that sets none of the model's attributes. The model then
        #: cannot change, and checking that in every call would take a tenth of a small one's time.
        self._is_inert = True
        self._has_graphs, self._lacks_guards = False, False
        #: The compiler's record of `_call`, between tracing that and guarding it.
        self._tracer: Any = None
        #: Why PyTorch runs some or all of it.
        self.failings: list[str] = []
        self._untold: list[str] = []
        self._compiled = self._compile() if SUPPORTED else self._give_up("it needs PyTorch 2.9 or later")

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._lacks_guards and not self._is_inert:
            self._lacks_guards, self._compiled = False, self._compile()
        try:
            result = self._compiled(self._model, args, kwargs)
        except torch._dynamo.exc.TorchDynamoException as failure:
            # If the arguments are at fault, this raises PyTorch's usual error.
            result = _call(self._model, args, kwargs)
            self._compiled = self._give_up(failure)
        if not self._has_graphs and not self.failings:
            self._note("could not be captured", "torch.compile found no operators in it")
        return result

    def graphs(self) -> list[Rewritten]:
        return list(self._rewritten.values())

    def take_warnings(self) -> list[str]:
        untold, self._untold = self._untold, []
        return untold

    def _note(self, what: str, reason: object) -> None:
        message = (
            f"freeze: the model {what}, and PyTorch runs the rest: {str(reason).strip().splitlines()[0]}"
        )
        if message not in self.failings:
            self.failings.append(message)
            self._untold.append(message)

    def _give_up(self, reason: object) -> Callable[..., Any]:
        self._note("could not be captured", reason)
        self._lacks_guards = False
        return _call

    def _compile(self) -> Callable[..., Any]:
        # PyTorch keeps a back end for good, which so must not keep the weights.
        capture = weakref.proxy(self)

        def backend(graph: fx.GraphModule, examples: list[Any]) -> Callable[..., Any]:
            capture._note_graph(graph)
            places = [i for i, example in enumerate(examples) if id(example) in capture._constants]
            return lambda *values: capture._rewritten_for(graph, places, values)(*values)

        # PyTorch counts compilations, and learns which sizes vary, for each function.
        own = types.FunctionType(_call.__code__.replace(co_name=f"frozen_{next(_numbers)}"), globals())
        options: dict[str, Any] = {"options": {"guard_filter_fn": lambda guards: capture._keeps(guards)}}
        if "isolate_recompiles" in inspect.signature(torch.compile).parameters:
            options |= {"isolate_recompiles": True, "recompile_limit": 64}
        compiled: Callable[..., Any] = torch.compile(own, backend=backend, **options)
        return compiled

    def _note_graph(self, graph: Any) -> None:
        from torch._dynamo.symbolic_convert import InstructionTranslator  # It takes seconds to import.

        self._has_graphs, translator = True, InstructionTranslator.current_tx()
        self._tracer = translator.output if translator.f_globals is globals() else None
        if graph.compile_subgraph_reason.graph_break:
            self._is_inert = False
            self._note("was captured in parts", graph.compile_subgraph_reason.reason)

    def _keeps(self, guards: list[Any]) -> list[bool]:
        """Which of its checks the function that has just been traced makes in every call."""
        tracer, self._tracer = self._tracer, None
        list_effects = getattr(tracer, "get_replayed_side_effect_source_refs", None)
        if list_effects is None or any(each.startswith(_MODEL) for each in list_effects()):
            self._is_inert = False
        self._lacks_guards |= self._is_inert
        return [not (self._is_inert and guard.orig_guard.name.startswith(_MODEL)) for guard in guards]

    def _rewritten_for(self, graph: fx.GraphModule, places: list[int], values: tuple[Any, ...]) -> Rewritten:
        key = (graph,) if self._is_inert else (graph, *[id(values[i]) for i in places])
        found = self._rewritten.get(key)
        if found is not None and (self._is_inert or not found.changed_weights()):
            return found
        with self._lock:
            for each in self.graphs():
                self._forget(each.changed_weights())
            if key not in self._rewritten:
                weights = {i: values[i] for i in places if id(values[i]) in self._constants}
                rewritten = Rewritten(graph, weights, self._arena)
                self._forget(rewritten.written)
                self._rewritten[key] = rewritten
            return self._rewritten[key]

    def _forget(self, written: list[Tensor]) -> None:
        """The model writes to these, so they are no constants."""
        if [x for x in written if self._constants.pop(id(x), None) is not None]:
            self._rewritten = {}
