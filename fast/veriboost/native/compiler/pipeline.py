"""numba's pipeline, stopped at LLVM's IR.

Left alone, numba optimises every function and makes machine code of it, and does both again in
each caller. A kernel needs that once, after its functions are linked.
"""

from collections.abc import Iterator
from typing import Any, ClassVar

from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder

# Kernels have no closures, `with` blocks or array expressions, and LLVM does their inlining.
_IDLE_PASSES = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.InlineInlinables,
    untyped_passes.RewriteSemanticConstants,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    untyped_passes.RewriteDynamicRaises,
    typed_passes.NoPythonSupportedFeatureValidation,
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,
    typed_passes.IRLegalization,  # marks where references are dropped, and kernels count none
)


class ToIR(CompilerBase):
    """A numba compiler that skips the passes that kernels do not need, and stops at the IR."""

    def define_pipelines(self) -> list[Any]:
        self.state.library = Unlinked(self.state.targetctx.codegen(), self.state.func_id.func_name)
        self.state.typingctx = RememberingTyper(self.state.typingctx)
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes[:] = [step for step in pipeline.passes if step[0] not in _IDLE_PASSES]
        pipeline.finalize()
        return [pipeline]


class RememberingTyper:
    """A cache in front of numba's typing context.

    That would try every overload again at each use of an operator.
    """

    signatures: ClassVar[dict[Any, Any]] = {}  # of the kernel that is being compiled

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        call = function, tuple(arguments), tuple(dict(keywords).items())
        if call not in self.signatures:
            signature = self._context.resolve_function_type(function, arguments, keywords)
            self.signatures[call] = signature
        return self.signatures[call]


class Unlinked(JITCodeLibrary):
    """One function's IR as numba wrote it, and the libraries of the functions that it calls."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.texts: list[str] = []
        self.callees: list[Any] = []

    def add_ir_module(self, module: Any) -> None:
        self.texts.append(str(module))

    def add_linking_library(self, library: Any) -> None:
        self.callees.append(library)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        return self  # numba asks it only for `set_env`

    def set_env(self, name: str, environment: Any) -> None:
        """Do nothing: numba would write into the machine code, and there is none."""


def modules_of(library: Any, seen: set[Any]) -> Iterator[str]:
    """Yield the IR of a library and of all that it calls, each once."""
    if library in seen:
        return
    seen.add(library)
    if isinstance(library, Unlinked):
        yield from library.texts
        for callee in library.callees:
            yield from modules_of(callee, seen)
    else:  # one of numba's own, which comes linked
        yield library.get_llvm_str()
