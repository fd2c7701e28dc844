"""Optimise each program once, as a whole.

Numba optimises every function together with all that it calls, makes machine code of that, and
wraps it for Python: so the innermost loops are compiled again at each level of calls. Here a
function that a kernel calls is a `Part`, which stops at LLVM's intermediate code. Only the
function that Python calls, the `Whole`, goes further.
"""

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
    def add_ir_module(self, module: ir.Module) -> None:
        _keep_loops_rolled(module)
        for function in module.functions:
            if function.blocks and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")  # copying a kernel only slows the compiling
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """Only enough to shrink the code before it is copied into its callers."""
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.run(module, self._codegen._pass_builder())


class _PartLibrary(_Library):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _WholeLibrary(_Library):
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and not function.name.startswith("_ZN7cpython"):
                function.linkage = "internal"  # so LLVM may drop it, or the arguments that it never reads
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _Compiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        """Kernels have no closures or array expressions, so nothing need look for them."""
        [steps] = super().define_pipelines()
        steps.passes = [
            each for each in steps.passes if each[0] not in (InlineClosureLikes, NopythonRewrites)
        ]
        steps.finalize()
        return [steps]


class Part(_Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.flags.no_compile = self.state.flags.no_cpython_wrapper = True
        self.state.library = _PartLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class Whole(_Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _WholeLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        given = self.state.args
        self.state.args = tuple(map(borrowed, given))
        result = super().compile_extra(function)
        for environment in result._find_referenced_environments():  # a part's constants, as when loading
            result.codegen.set_env(environment.env_name, environment)
        return result._replace(signature=result.signature.replace(args=given))
