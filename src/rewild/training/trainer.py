"""The training loop and the ONNX export that the shipped networks share."""

import argparse
from collections.abc import Callable
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from tqdm import trange

from rewild.io.atomic import write_atomically


def parse_arguments(description: str, default_steps: int, default_output: Path) -> tuple[int, Path]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--steps", type=int, default=default_steps)
    parser.add_argument("--output", type=Path, default=default_output)
    arguments = parser.parse_args()
    return arguments.steps, arguments.output


def train_network(
    network: nn.Module, compute_batch_loss: Callable[[], Tensor], steps: int, learning_rate: float
) -> None:
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, learning_rate, total_steps=steps, pct_start=0.1
    )
    for _ in (progress_bar := trange(steps, mininterval=10)):
        loss = compute_batch_loss()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        scheduler.step()
        progress_bar.set_postfix(loss=loss.item(), refresh=False)
    network.eval()


def export_onnx(
    network: nn.Module, example_inputs: tuple[Tensor, ...], dynamic_axes: list[int], path: Path
) -> None:
    shapes = [dict.fromkeys(dynamic_axes, torch.export.Dim.DYNAMIC)] * len(example_inputs)
    program = torch.onnx.export(network, example_inputs, dynamic_shapes=shapes, verbose=False)
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        node.ClearField("metadata_props")  # stack traces, which contain local paths
    with write_atomically(path) as temporary_path:
        onnx.save(model, temporary_path)
