"""ProPainter, through pytorchcv. Its code and weights are for non-commercial use only."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from pytorchcv.models.propainter import propainter
from pytorchcv.models.propainter_rfc import propainter_rfc
from pytorchcv.models.propainter_stream import ProPainterIterator, TensorSequencer
from pytorchcv.models.raft import raft_things
from torch import nn

from rewild.artifacts.labels import FrameLabels
from rewild.errors import RunError
from rewild.imaging.color import to_uint8
from rewild.imaging.sparse_pixels import SparsePixels
from rewild.io.video import FrameReader
from rewild.models.manifest import ModelManifest, find_propainter_files
from rewild.models.torch_runtime import AdaptiveBatchSize, select_device, wrap_load_errors
from rewild.stages.inpaint.inpainting import Inpainter
from rewild.stages.inpaint.settings import InpaintParameters
from rewild.stages.inpaint.video_inpainting import (
    MIN_CLIP_SIDE_PX,
    inpaint_full_frames,
    inpaint_patches,
)
from rewild.utils.arrays import BoolArray, Image

_FLOW_BATCH_PX = 1_000_000


class ProPainter:
    """Always runs in float32: float16 is too coarse for flows of hundreds of pixels."""

    def __init__(self, directory: Path, device_name: str) -> None:
        self._device = select_device(device_name)
        with wrap_load_errors(
            directory, "inpaint.model", "a directory with pytorchcv's ProPainter weights"
        ):
            flow_weights, completion_weights, generator_weights = (
                torch.load(path, map_location="cpu", weights_only=True)
                for path in find_propainter_files(directory)
            )
            self._networks = [
                self._load_network(raft_things(in_normalize=False, iters=20), flow_weights),
                self._load_network(propainter_rfc(), completion_weights),
                self._load_network(_build_generator(generator_weights), generator_weights),
            ]
        self._flow_batch_sizes: dict[tuple[int, int], AdaptiveBatchSize[torch.Tensor]] = {}

    def __call__(self, clip: Image, holes: BoolArray) -> Image:
        """Return the BGR `clip` (frames, height, width, 3) with its `holes` inpainted."""
        frame_count, height, width = holes.shape
        padded_height, padded_width = (
            max(math.ceil(side / 8) * 8, MIN_CLIP_SIDE_PX) for side in (height, width)
        )
        # Optical flow needs two frames.
        padding = (
            (0, max(2 - frame_count, 0)),
            (0, padded_height - height),
            (0, padded_width - width),
        )
        rgb = np.pad(clip[..., ::-1], (*padding, (0, 0)), mode="edge")
        frames = torch.from_numpy(rgb).to(self._device).permute(0, 3, 1, 2).contiguous() / 127.5 - 1
        padded_holes = np.pad(holes, padding, mode="edge")
        masks = torch.from_numpy(padded_holes).to(self._device)[:, None].float()

        def run_networks(flow_batch_size: int) -> torch.Tensor:
            chunks = ProPainterIterator(
                TensorSequencer(frames),
                TensorSequencer(masks),
                *self._networks,
                use_cuda=False,  # the networks and the frames are on their device already
                raft_window_size=flow_batch_size + 1,
                step=len(frames),
            )
            with torch.inference_mode():
                return torch.cat(list(chunks))

        initial_batch_size = AdaptiveBatchSize[torch.Tensor](
            max(_FLOW_BATCH_PX // (padded_height * padded_width), 1),
            "Lower inpaint.window or inpaint.long_side_px.",
        )
        batch_size = self._flow_batch_sizes.setdefault(
            (padded_height, padded_width), initial_batch_size
        )
        outputs = batch_size.run(run_networks)
        if not outputs.isfinite().all():
            raise RunError(
                "ProPainter returned NaN. Check inpaint.model, or set inpaint.method to patch_net."
            )
        inpainted = outputs.permute(0, 2, 3, 1)[:frame_count, :height, :width].cpu().numpy()
        return to_uint8((inpainted[..., ::-1] + 1) * 127.5)

    def _load_network(self, network: nn.Module, weights: dict[str, torch.Tensor]) -> nn.Module:
        network.load_state_dict(weights)
        return network.eval().to(self._device)


def _build_generator(weights: dict[str, torch.Tensor]) -> nn.Module:
    """The checkpoint has no configuration, so the transformer's size is read from its tensors."""
    blocks = {key.split(".")[2] for key in weights if key.startswith("transformers.")}
    return propainter(hidden_dim=len(weights["ss.embedding.weight"]), depth=len(blocks))


def load_patch_propainter(
    parameters: InpaintParameters, models: ModelManifest, device: str
) -> Inpainter:
    network = ProPainter(models.get_path("inpaint.model"), device)
    return _create_inpainter(
        lambda images, labels: inpaint_patches(
            images, labels.footprints, labels.camera.size, network, parameters.window
        )
    )


def load_frame_propainter(
    parameters: InpaintParameters, models: ModelManifest, device: str
) -> Inpainter:
    network = ProPainter(models.get_path("inpaint.model"), device)
    return _create_inpainter(
        lambda images, labels: inpaint_full_frames(
            images, labels.footprints, network, parameters.window, parameters.long_side_px
        )
    )


def _create_inpainter(
    inpaint_windows: Callable[[Iterator[Image], FrameLabels], Iterator[SparsePixels]],
) -> Inpainter:
    """The frames are decoded twice, so that no window of full frames stays in memory."""

    def inpaint_sequence(
        read_frames: FrameReader, labels: FrameLabels
    ) -> Iterator[tuple[Image, SparsePixels]]:
        frame_indices = labels.frame_indices.tolist()
        pixels = inpaint_windows(read_frames(frame_indices), labels)
        return zip(read_frames(frame_indices), pixels, strict=True)

    return inpaint_sequence
