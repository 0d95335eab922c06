"""Having `torch.compile` capture a model, and keeping a rewritten form of each graph that it gives."""

import inspect
import itertools
import random
import threading
import types
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, fx, nn

from stridewise.torch._dispatch import SUPPORTED
from stridewise.torch._freeze.graph import inputs_of
from stridewise.torch._freeze.memory import Arena
from stridewise.torch._freeze.rewriting import Rewritten

_numbers = itertools.count()
#: What the compiler's guards call the model.
_MODEL = "L['model']"
#: The prefix of graph inputs that come from the model.
_FROM_MODEL = "L_model_"
#: The compiler misses changes to these.
_UNGUARDED = deque, random.Random


def _call(model: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return model(*args, **kwargs)


def _call_whole(model: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """If this fails to compile, none of the model has run."""
    with torch._dynamo.error_on_graph_break(True):
        return model(*args, **kwargs)


def _obstacle(model: nn.Module) -> str | None:
    for module in model.modules():
        for name, value in vars(module).items():
            if isinstance(value, _UNGUARDED):
                return f"torch.compile does not follow `{name}`, which is a {type(value).__name__}"
    return None if SUPPORTED else "it needs PyTorch 2.9 or later"


class Capture:
    """Compiles and calls a model, which must be a private copy."""

    def __init__(self, model: nn.Module) -> None:
        self._model = model
        self._constants: dict[int, Tensor] = {id(x): x for x in (*model.parameters(), *model.buffers())}
        #: By the graph and its weights, since one graph may serve several layers of a kind.
        self._rewritten: dict[tuple[Any, ...], Rewritten] = {}
        self._arena, self._lock = Arena(), threading.Lock()
        #: Whether each call has been one graph that sets none of the model's attributes. The model then
        #: cannot change, and checking that in every call would take a tenth of a small one's time.
        self._is_inert = True
        self._is_whole, self._has_graphs, self._lacks_guards = True, False, False
        #: Dynamo's output graph for `_call`, kept from the back end's call until the guard filter's.
        self._tracer: Any = None
        #: Why PyTorch runs some or all of it.
        self.failings: list[str] = []
        self._pending_warnings: list[str] = []
        self._compiled = self._give_up(reason) if (reason := _obstacle(model)) else self._compile()

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._lacks_guards and not self._is_inert:
            self._lacks_guards, self._compiled = False, self._compile()
        result = (self._run_whole if self._is_whole else self._run_parts)(args, kwargs)
        if not self._has_graphs and not self.failings:
            self._note("could not be captured", "torch.compile found no operators in it")
        return result

    def _run_whole(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            return self._compiled(self._model, args, kwargs)
        except torch._dynamo.exc.TorchRuntimeError as failure:
            # If the arguments are at fault, this raises PyTorch's usual error.
            result = _call(self._model, args, kwargs)
            self._lacks_guards, self._compiled = False, self._give_up(failure)
            return result
        except (torch._dynamo.exc.TorchDynamoException, torch._dynamo.exc.FailOnRecompileLimitHit) as failure:
            self._note("was captured in parts", failure)
        self._is_whole = self._is_inert = self._lacks_guards = False
        self._compiled = self._compile()
        return self._run_parts(args, kwargs)

    def _run_parts(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        # A part that fails to compile then runs as it is. Starting again would repeat the parts before it.
        with torch._dynamo.config.patch(suppress_errors=True):
            return self._compiled(self._model, args, kwargs)

    def graphs(self) -> list[Rewritten]:
        return list(self._rewritten.values())

    def take_warnings(self) -> list[str]:
        pending, self._pending_warnings = self._pending_warnings, []
        return pending

    def _note(self, what: str, reason: object) -> None:
        message = (
            f"freeze: the model {what}, and PyTorch runs the rest: {str(reason).strip().splitlines()[0]}"
        )
        if message not in self.failings:
            self.failings.append(message)
            self._pending_warnings.append(message)

    def _give_up(self, reason: object) -> Callable[..., Any]:
        self._note("could not be captured", reason)
        return _call

    def _compile(self) -> Callable[..., Any]:
        # PyTorch never frees a back end, so a strong reference would leak the weights.
        capture = weakref.proxy(self)

        def backend(graph: fx.GraphModule, examples: list[Any]) -> Callable[..., Any]:
            places = [i for i, example in enumerate(examples) if id(example) in capture._constants]
            capture._note_graph(graph, places)
            return lambda *values: capture._rewritten_for(graph, places, values)(*values)

        # Dynamo keeps recompile counts and dynamic shapes per code object, so each model gets its own.
        code = (_call_whole if self._is_whole else _call).__code__
        own = types.FunctionType(code.replace(co_name=f"frozen_{next(_numbers)}"), globals())
        options: dict[str, Any] = {
            "options": {"guard_filter_fn": lambda guards: capture._filter_guards(guards)}
        }
        if "isolate_recompiles" in inspect.signature(torch.compile).parameters:
            options |= {"isolate_recompiles": True, "recompile_limit": 64}
        compiled: Callable[..., Any] = torch.compile(own, backend=backend, **options)
        return compiled

    def _note_graph(self, graph: Any, places: list[int]) -> None:
        from torch._dynamo.symbolic_convert import InstructionTranslator  # It takes seconds to import.

        self._has_graphs, translator = True, InstructionTranslator.current_tx()
        self._tracer = translator.output if translator.f_globals is globals() else None
        inputs = inputs_of(graph.graph)
        # A model's buffer may also arrive as an argument, where the next call may pass another tensor.
        self._is_inert &= all(str(inputs[i].target).startswith(_FROM_MODEL) for i in places)

    def _filter_guards(self, guards: list[Any]) -> list[bool]:
        """The guard filter: drops the guards on the model if it cannot change."""
        tracer, self._tracer = self._tracer, None
        list_effects = getattr(tracer, "get_replayed_side_effect_source_refs", None)
        if list_effects is None or any(each.startswith(_MODEL) for each in list_effects()):
            self._is_inert = False
        self._lacks_guards |= self._is_inert
        return [not (self._is_inert and guard.orig_guard.name.startswith(_MODEL)) for guard in guards]

    def _rewritten_for(self, graph: fx.GraphModule, places: list[int], values: tuple[Any, ...]) -> Rewritten:
        key: tuple[Any, ...] = (graph,)
        if not self._is_inert:
            key += tuple((i, id(values[i])) for i in places if id(values[i]) in self._constants)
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
        """The model writes to these, so they stop being constants."""
        if [x for x in written if self._constants.pop(id(x), None) is not None]:
            self._rewritten = {}
