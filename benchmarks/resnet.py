"""ResNet-18 without its classifier, with the weights of timm/resnet18.a1_in1k."""

from collections.abc import Sequence

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from benchmarks.decoders import SIDE, resized

__all__ = ["BATCH", "SIDE", "embed", "resized", "resnet18"]

BATCH = 16
MEAN, SD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]


class Block(nn.Module):
    def __init__(self, first: nn.Module, second: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.residual = nn.Sequential(first, nn.ReLU(inplace=True), second)
        self.shortcut = shortcut

    def forward(self, maps: Tensor) -> Tensor:
        return self.residual(maps).add_(self.shortcut(maps)).relu_()


def resnet18(pretrained: bool = True) -> nn.Module:
    """Channels last and with batch norm folded in: the peer at its fastest without a compiler."""
    tensors = _download() if pretrained else None

    def convolution(name: str, norm_name: str, shape: tuple[int, int, int, int]) -> nn.Module:
        """`shape`: inputs, outputs, kernel and stride."""
        layer = nn.Conv2d(*shape, padding=shape[2] // 2, bias=False)
        norm = nn.BatchNorm2d(layer.out_channels)
        if tensors:
            layer.load_state_dict({"weight": tensors[f"{name}.weight"]})
            norm.load_state_dict({key: tensors[f"{norm_name}.{key}"] for key in norm.state_dict()})
        return fuse_conv_bn_eval(layer.eval(), norm.eval())

    def block(stage: int, index: int) -> Block:
        name, width = f"layer{stage}.{index}", 32 << stage
        stride = 2 if stage > 1 and index == 0 else 1
        shortcut = (f"{name}.downsample.0", f"{name}.downsample.1", (width // 2, width, 1, 2))
        return Block(
            convolution(f"{name}.conv1", f"{name}.bn1", (width // stride, width, 3, stride)),
            convolution(f"{name}.conv2", f"{name}.bn2", (width, width, 3, 1)),
            convolution(*shortcut) if stride == 2 else nn.Identity(),
        )

    network = nn.Sequential(
        convolution("conv1", "bn1", (3, 64, 7, 2)),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(3, 2, 1),
        *(block(stage, index) for stage in range(1, 5) for index in range(2)),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
    )
    return network.eval().to(memory_format=torch.channels_last)


def _download() -> dict[str, Tensor]:
    from huggingface_hub import hf_hub_download

    return safetensors.torch.load_file(
        hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    )


@torch.inference_mode()
def embed(network: nn.Module, pixels: Sequence[np.ndarray], batch: int = BATCH) -> np.ndarray:
    like = next(network.parameters())
    mean, sd = MEAN.to(like.device), SD.to(like.device)
    rows = []
    for start in range(0, len(pixels), batch):
        images = torch.from_numpy(np.stack(pixels[start : start + batch])).to(like.device)
        normalized = (images.permute(0, 3, 1, 2) / 255 - mean) / sd
        rows.append(network(normalized.to(like.dtype)).float().cpu())
    return torch.cat(rows).numpy()
