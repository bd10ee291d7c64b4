"""The classifiers whose accuracy is estimated. Each gives probabilities and an embedding."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import nn

SIDE = 32
BATCH = 64


class Inputs(NamedTuple):
    pixels: np.ndarray  # (images, SIDE, SIDE, 3) bytes
    resnet: np.ndarray  # (images, 512)


Model = Callable[[Inputs], tuple[np.ndarray, np.ndarray]]


def logistic(inputs: Inputs, labels: np.ndarray) -> Model:
    """On pixels. It has no embedding of its own, and logs ResNet's."""

    def halved(pixels):
        return nn.functional.avg_pool2d(_tensor(pixels), 2).flatten(1).numpy()

    fitted = LogisticRegression(C=0.3, max_iter=200).fit(halved(inputs.pixels), labels)
    return lambda given: (fitted.predict_proba(halved(given.pixels)), given.resnet)


def probe(inputs: Inputs, labels: np.ndarray) -> Model:
    fitted = LogisticRegression(C=0.3, max_iter=200).fit(inputs.resnet, labels)
    return lambda given: (fitted.predict_proba(given.resnet), given.resnet)


def mlp(inputs: Inputs, labels: np.ndarray) -> Model:
    torch.manual_seed(0)
    body = nn.Sequential(nn.Flatten(), nn.Linear(3 * SIDE**2, 128), nn.ReLU())
    return _trained(body, inputs, labels, epochs=20)


def cnn(inputs: Inputs, labels: np.ndarray) -> Model:
    """Trained until it is overconfident."""
    torch.manual_seed(0)
    body = nn.Sequential(
        *(nn.Conv2d(3, 16, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(32 * 64, 128), nn.ReLU()),
    )
    return _trained(body, inputs, labels, epochs=18)


def smoothed_cnn(inputs: Inputs, labels: np.ndarray) -> Model:
    """Batch norm, jitter and label smoothing, which leaves it underconfident."""
    torch.manual_seed(0)
    stages = [
        layer
        for given, made in ((3, 16), (16, 32), (32, 48))
        for layer in (
            nn.Conv2d(given, made, 3, padding=1),
            nn.MaxPool2d(2),
            nn.BatchNorm2d(made),
            nn.ReLU(),
        )
    ]
    body = nn.Sequential(*stages, nn.Flatten(), nn.Linear(48 * 16, 128), nn.ReLU())
    return _trained(body, inputs, labels, epochs=14, smoothing=0.1, jitter=True)


def _tensor(pixels: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255


def _trained(body, inputs, labels, epochs, smoothing=0.0, jitter=False) -> Model:
    images, targets = _tensor(inputs.pixels), torch.from_numpy(labels)
    mean, sd = images.mean(), images.std()
    network = nn.Sequential(body, nn.Linear(128, int(labels.max()) + 1))
    network.to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    steps = epochs * -(-len(images) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=steps)
    for _ in range(epochs):
        for rows in torch.randperm(len(images)).split(BATCH):
            chosen = images[rows]
            if jitter:
                chosen = chosen.roll(torch.randint(-2, 3, (2,)).tolist(), (2, 3))
                chosen = chosen * torch.empty(len(rows), 1, 1, 1).uniform_(0.7, 1.2)
            logits = network((chosen - mean) / sd)
            optimizer.zero_grad()
            nn.functional.cross_entropy(logits, targets[rows], label_smoothing=smoothing).backward()
            optimizer.step()
            schedule.step()
    network.eval()

    @torch.inference_mode()
    def predict(given: Inputs) -> tuple[np.ndarray, np.ndarray]:
        embeddings = body((_tensor(given.pixels) - mean) / sd)
        return network[1](embeddings).softmax(dim=1).numpy(), embeddings.numpy()

    return predict


MODELS = {model.__name__: model for model in (logistic, mlp, cnn, smoothed_cnn, probe)}
