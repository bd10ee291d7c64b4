"""Keeping float32 true on CUDA.

TF32 rounds as coarsely as float16, which a large batch shows as drift. Convolutions use it by
default, and matrix products once a program asks. The public switches are global: turning them
off, even for a moment, would change the user's own model in another thread.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import torch
from torch import Tensor

_CONVOLUTIONS = ("aten::convolution", "aten::_convolution")  # the second in traced modules
_PRODUCTS = (
    "aten::mm",
    "aten::addmm",
    "aten::bmm",
    "aten::baddbmm",
    "aten::_native_multi_head_attention",
    "aten::_transformer_encoder_layer_fwd",
)


def convolve(
    maps: Tensor, weight: Tensor, bias: Tensor, stride: Sequence[int], padding: Sequence[int]
) -> Tensor:
    if maps.is_cuda:
        return _without_tf32(maps, weight, bias, stride, padding, (1, 1), False, (0, 0), 1)
    return torch.conv2d(maps, weight, bias, stride, padding)


def product(left: Tensor, right: Tensor) -> Tensor:
    return (left.double() @ right.double()).float() if _would_round(left) else left @ right


def true_float32(device: torch.device) -> AbstractContextManager[object]:
    """The same for a model that is not ours, in this thread. Not under `inference_mode`."""
    return _dispatch_mode()() if device.type == "cuda" else nullcontext()


@cache
def _dispatch_mode() -> Callable[[], AbstractContextManager[object]]:
    # Its module is private, and a torch that moves it must not break the CPU too.
    from torch.utils._python_dispatch import TorchDispatchMode

    class TrueFloat32(TorchDispatchMode):
        def __torch_dispatch__(
            self, func: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            if func.name() in _CONVOLUTIONS:
                return _without_tf32(*args[:9])
            if func.name() in _PRODUCTS and _would_round(args[0]):
                return _in_float64(func, *args, **kwargs or {})
            return func(*args, **kwargs or {})

    return TrueFloat32


def _without_tf32(*convolution: Any) -> Tensor:
    """`torch.convolution`, through the only call that takes the choice as an argument."""
    call: Callable[..., Tensor] = torch._convolution
    return call(
        *convolution, benchmark=False, deterministic=False, cudnn_enabled=True, allow_tf32=False
    )


def _would_round(factor: Tensor) -> bool:
    return (
        factor.is_cuda
        and factor.dtype == torch.float32
        and torch.backends.cuda.matmul.fp32_precision == "tf32"
    )


def _in_float64(operation: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """No product takes the choice as an argument, but float64 is never rounded."""
    result = operation(*(_cast(value, torch.float32, torch.float64) for value in args), **kwargs)
    return _cast(result, torch.float64, torch.float32)


def _cast(value: Any, before: torch.dtype, after: torch.dtype) -> Any:
    if isinstance(value, tuple):
        return tuple(_cast(part, before, after) for part in value)
    return value.to(after) if isinstance(value, Tensor) and value.dtype == before else value
