"""Lets kernels pass a NamedTuple of arrays by its address.

Numba would copy it at every call, one number at a time: some 400 for a learner. In a kernel such
a tuple is read by its fields' names, and cannot be indexed, unpacked or returned.
"""

import hashlib
from typing import Any

from numba import types
from numba.core import cgutils, registry
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, lower_getattr_generic, models, register_model, unbox


class _Borrowed(types.Type):
    def __init__(self, original: Any) -> None:
        # The name ends up in the machine code's symbols, which must differ as the fields' types do.
        digest = hashlib.sha256(f"{__name__} {original}".encode()).hexdigest()[:16]
        super().__init__(f"{original.instance_class.__name__}_{digest}")
        self.original, self.instance_class = original, original.instance_class

    @property
    def key(self) -> Any:
        return self.original


def borrowed(kind: Any) -> Any:
    """The type by which a kernel should take a value of this type."""
    fields = kind.types if isinstance(kind, types.NamedTuple | types.NamedUniTuple) else ()
    return _Borrowed(kind) if any(isinstance(field, types.Array) for field in fields) else kind


@register_model(_Borrowed)
class _Address(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Borrowed) -> None:
        self._fields = manager.lookup(kind.original).get_value_type()
        super().__init__(manager, kind, self._fields.as_pointer())

    def from_argument(self, builder: Any, address: Any) -> Any:
        """Tell LLVM that the fields are there and never change, so that it can read them before a loop."""
        address.attributes.update({"noalias", "readonly"})
        address.attributes.dereferenceable = registry.cpu_target.target_context.get_abi_sizeof(self._fields)
        return address


@unbox(_Borrowed)
def _from_python(kind: _Borrowed, value: Any, unboxer: Any) -> Any:
    fields = unboxer.unbox(kind.original, value)
    return NativeValue(
        cgutils.alloca_once_value(unboxer.builder, fields.value), fields.is_error, fields.cleanup
    )


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = _Borrowed

    def generic_resolve(self, kind: _Borrowed, name: str) -> Any:  # type: ignore[override]
        return borrowed(dict(zip(kind.original.fields, kind.original, strict=True)).get(name))


@lower_getattr_generic(_Borrowed)
def _read_field(context: Any, builder: Any, kind: _Borrowed, address: Any, name: str) -> Any:
    index = kind.original.fields.index(name)
    field = cgutils.gep_inbounds(builder, address, 0, index)
    return field if isinstance(borrowed(kind.original[index]), _Borrowed) else builder.load(field)
