"""Two instructions that numba has no function for, through its public interface for adding them."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic as _intrinsic

CHUNK = 16
"""Values of 32 bits in a cache line."""

_FOR_READING, _INTO_ALL_CACHES, _AS_DATA = 0, 3, 1


def intrinsic(definition: Any) -> Any:
    """Kernels call it without the definition's first argument, which no annotation can say."""
    return _intrinsic(definition)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [at])


@intrinsic
def prefetch(typing_context: Any, array: Any, at: Any) -> Any:
    """In a kernel, `prefetch(array, at)` starts to load `array[at]`. It is harmless past the array's end."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *arguments), ir.IntType(8).as_pointer())
        values = [address, *map(ir.IntType(32), (_FOR_READING, _INTO_ALL_CACHES, _AS_DATA))]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind), values)

    return types.void(array, types.intp), generate


@intrinsic
def copy_chunk(typing_context: Any, source: Any, start: Any, target: Any, to: Any) -> Any:
    """In a kernel, `target[to : to + CHUNK] = source[start : start + CHUNK]` as one vector, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.IntType(32), CHUNK).as_pointer()
        read_at = builder.bitcast(_address(context, builder, source, *arguments[:2]), vector)
        write_at = builder.bitcast(_address(context, builder, target, *arguments[2:]), vector)
        builder.store(builder.load(read_at, align=4), write_at, align=4)

    return types.void(types.uint32[::1], types.intp, types.uint32[::1], types.intp), generate
