"""ResNet-18 without its classifier, with the weights of timm/resnet18.a1_in1k."""

from collections.abc import Sequence

import numpy as np
import safetensors.torch
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

SIDE = 224
BATCH = 16
MEAN, SD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]


class Block(nn.Module):
    def __init__(self, first: nn.Module, second: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.residual = nn.Sequential(first, nn.ReLU(inplace=True), second)
        self.shortcut = shortcut

    def forward(self, maps: Tensor) -> Tensor:
        return self.residual(maps).add_(self.shortcut(maps)).relu_()


def resnet18(weights: str | None = None) -> nn.Module:
    """Channels last and with batch norm folded in: the peer at its fastest without a compiler."""
    path = weights or hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    tensors = safetensors.torch.load_file(path)

    def convolution(name: str, norm_name: str, stride: int) -> nn.Module:
        outputs, inputs, kernel, _ = tensors[f"{name}.weight"].shape
        layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        layer.load_state_dict({"weight": tensors[f"{name}.weight"]})
        norm = nn.BatchNorm2d(outputs)
        norm.load_state_dict({key: tensors[f"{norm_name}.{key}"] for key in norm.state_dict()})
        return fuse_conv_bn_eval(layer.eval(), norm.eval())

    def block(name: str) -> Block:
        halves = f"{name}.downsample.0.weight" in tensors
        return Block(
            convolution(f"{name}.conv1", f"{name}.bn1", 2 if halves else 1),
            convolution(f"{name}.conv2", f"{name}.bn2", 1),
            convolution(f"{name}.downsample.0", f"{name}.downsample.1", 2)
            if halves
            else nn.Identity(),
        )

    network = nn.Sequential(
        convolution("conv1", "bn1", 2),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(3, 2, 1),
        *(block(f"layer{stage}.{index}") for stage in range(1, 5) for index in range(2)),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
    )
    return network.eval().to(memory_format=torch.channels_last)


def resized(image: Image.Image) -> np.ndarray:
    return np.asarray(image.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR))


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
