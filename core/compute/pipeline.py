"""Optimise each function once.

Numba optimises every function together with all that it calls, makes machine code of that, and
wraps it for Python: so the innermost loops are compiled again at each level of calls. Here an
`Inlined` function stops at LLVM's intermediate code, a `Called` one becomes machine code that all its
callers share, and only the `Entry` that Python calls is wrapped.
"""

import hashlib
from typing import Any

from llvmlite import binding, ir
from numba.core import codegen, compiler
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

from .borrowed import borrowed


def _keep_loops_rolled(module: ir.Module) -> None:
    """The loops here are short, so unrolling them eightfold only adds set-up and compile time."""
    loop = module.add_metadata([module.add_metadata(["llvm.loop.unroll.runtime.disable"])])
    loop.operands = (loop, *loop.operands)  # LLVM knows a loop's note by its naming itself first
    for function in module.functions:
        for block in function.blocks:
            if isinstance(block.terminator, ir.Branch | ir.ConditionalBranch):
                block.terminator.set_metadata("llvm.loop", loop)


class _Library(codegen.JITCodeLibrary):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.callees: dict[str, Any] = {}  # by symbol, each after those that it calls: what `load` takes

    def add_linking_library(self, library: Any) -> None:
        self.callees |= getattr(library, "callees", {})
        self._dynamic_globals += library._dynamic_globals
        if not isinstance(library, _CalledLibrary):
            super().add_linking_library(library)

    def add_ir_module(self, module: ir.Module) -> None:
        _keep_loops_rolled(module)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """Only enough to shrink the code before it is copied into its callers."""
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.run(module, self._codegen._pass_builder())


class _InlinedLibrary(_Library):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _EntryLibrary(_Library):
    symbol = "_ZN7cpython"  # how the name of the one function that is visible from outside begins

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and not function.name.startswith(self.symbol):
                function.linkage = "internal"  # so LLVM may drop it
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _CalledLibrary(_EntryLibrary):
    def add_ir_module(self, module: ir.Module) -> None:
        super().add_ir_module(module)
        self._function = next(function.name for function in module.functions if function.blocks)

    def _optimize_final_module(self) -> None:
        """It is named after its code, since Numba's names can mean other code in another process."""
        self.symbol = "polelab_" + hashlib.sha256(self._final_module.as_bitcode()).hexdigest()[:32]
        self.get_function(self._function).name = self.symbol
        super()._optimize_final_module()


def load(callees: dict[str, Any], generator: Any) -> None:
    """Make the machine code that a cached function calls ready for it."""
    for symbol, (code, environments) in callees.items():
        if not generator._engine.is_symbol_defined(symbol):
            generator.unserialize_library(code)
            _set_constants(environments, generator)


def restored(callees: dict[str, Any], generator: Any) -> _CalledLibrary:
    """All that a caller needs of the library of a `Called` function that was cached."""
    load(callees, generator)
    library = _CalledLibrary(generator, "restored")
    library.callees = callees
    return library


def _set_constants(environments: list[Any], generator: Any) -> None:
    """Python objects that the code refers to, such as the text of a `print`."""
    for environment in environments:
        generator.set_env(environment.env_name, environment)


class _Compiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        """Kernels have no closures or array expressions, so nothing need look for them."""
        [steps] = super().define_pipelines()
        steps.passes = [
            each for each in steps.passes if each[0] not in (InlineClosureLikes, NopythonRewrites)
        ]
        steps.finalize()
        return [steps]

    def _compile_into(self, kind: type[_Library], function: Any) -> Any:
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class Inlined(_Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.flags.no_compile = self.state.flags.no_cpython_wrapper = True
        return self._compile_into(_InlinedLibrary, function)


class Called(_Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.flags.no_compile = self.state.flags.no_cpython_wrapper = True
        result = self._compile_into(_CalledLibrary, function)
        result.library.finalize()
        library, environments = result.library, result._find_referenced_environments()
        _set_constants(environments, result.codegen)
        result.fndesc.mangled_name = library.symbol
        library.callees[library.symbol] = library.serialize_using_object_code(), environments
        return result


class Entry(_Compiler):
    def compile_extra(self, function: Any) -> Any:
        given = self.state.args
        self.state.args = tuple(map(borrowed, given))
        result = self._compile_into(_EntryLibrary, function)
        _set_constants(result._find_referenced_environments(), result.codegen)
        return result._replace(signature=result.signature.replace(args=given))
