"""Device selection, precision, model loading and batch sizing for the torch back ends."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch

from rewild.errors import RunError

Result = TypeVar("Result")
_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # RGB
_NVIDIA_FILES = {"/dev": "nvidia[0-9]*", "/usr/lib/wsl/lib": "libcuda.so*"}  # Linux, and WSL


def select_device(setting: str) -> torch.device:
    """`auto` falls back to MPS or the CPU only where no NVIDIA GPU is exposed to the process."""
    if setting in ("auto", "cuda") and _is_nvidia_gpu_exposed():
        _check_cuda()
    is_available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    name = (
        next(name for name in is_available if is_available[name]) if setting == "auto" else setting
    )
    if not is_available[name]:
        raise RunError(
            f"device is {name}, but PyTorch finds no such device. Set device to auto or cpu."
        )
    return torch.device(name)


def _is_nvidia_gpu_exposed() -> bool:
    """Independent of PyTorch. CUDA_VISIBLE_DEVICES hides all GPUs unless it starts with an ID."""
    if not re.match(r"\s*(\d|GPU-|MIG-)", os.environ.get("CUDA_VISIBLE_DEVICES", "0")):
        return False
    return any(any(Path(directory).glob(pattern)) for directory, pattern in _NVIDIA_FILES.items())


def _check_cuda() -> None:
    """Runs a kernel: `torch.cuda.is_available` is also true for an unsupported architecture."""
    try:
        torch.ones(1, device="cuda").item()
    except (AssertionError, RuntimeError) as error:  # a CPU-only build raises AssertionError
        cause = str(error).strip().partition("\n")[0][:200]
        visible_devices = os.environ.get("CUDA_VISIBLE_DEVICES", "unset")
        raise RunError(
            f"This machine has an NVIDIA GPU, but PyTorch {torch.__version__} cannot use it "
            f"({cause}). Check nvidia-smi and CUDA_VISIBLE_DEVICES ({visible_devices}), and "
            "install a CUDA build of PyTorch that supports this GPU and its driver "
            "(pytorch.org/get-started). To run without the GPU, set device to cpu."
        ) from error


def uses_float16(device: torch.device) -> bool:
    """A CPU is slower in float16, and MPS lacks autocast for some of these models' layers."""
    return device.type == "cuda"


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def enable_bfloat16_autocast(device: torch.device) -> torch.autocast:
    """Use bfloat16 if `device` supports it. It needs no loss scaling, so it suits training too."""
    device_type = "cuda" if device.type == "cuda" else "cpu"
    return torch.autocast(device_type, torch.bfloat16, has_bfloat16(device))


def normalize_imagenet(images: torch.Tensor) -> torch.Tensor:
    """Convert (N, H, W, 3) BGR from 0 to 255 into (N, 3, H, W) RGB with ImageNet normalization."""
    get_statistics = _get_cached_statistics if images.is_cuda else _create_statistics
    mean, std = get_statistics(images.device)
    return ((images.flip(-1) - mean) / std).permute(0, 3, 1, 2)


def _create_statistics(device: torch.device) -> torch.Tensor:
    return 255 * torch.tensor((_IMAGENET_MEAN, _IMAGENET_STD), device=device)


# A copy to the GPU would synchronize every training step. CPU tensors are not cached,
# because the ONNX export would leave a fake tensor in the cache.
_get_cached_statistics = cache(_create_statistics)


@contextmanager
def enable_inference_mode(device: torch.device) -> Iterator[None]:
    with (
        torch.inference_mode(),
        torch.autocast("cuda", torch.float16, enabled=uses_float16(device)),
    ):
        yield


@contextmanager
def wrap_load_errors(path: object, setting: str, expected: str) -> Iterator[None]:
    """Raise a `RunError` for any exception: the libraries share no class for an invalid model."""
    try:
        yield
    except Exception as error:
        cause = str(error).partition("\n")[0][:200]
        raise RunError(
            f"{path} cannot be loaded ({cause}). Set {setting} to {expected}."
        ) from error


def load_pretrained_strict(model_class: Any, directory: Path, **options: Any) -> Any:
    """Reject a checkpoint with missing keys, which transformers would initialize randomly."""
    model, loading_info = model_class.from_pretrained(
        directory, output_loading_info=True, **options
    )
    if loading_info["missing_keys"]:
        raise ValueError("the checkpoint is for another architecture")
    return model.eval()


class AdaptiveBatchSize(Generic[Result]):
    """A batch size that is halved permanently after each out-of-memory error."""

    def __init__(self, size: int, hint: str) -> None:
        self.size, self._hint = size, hint

    def run(self, process_batches: Callable[[int], Result]) -> Result:
        """Return `process_batches(size)`, whose result must not depend on the batch size."""
        while True:
            try:
                return process_batches(self.size)
            except RuntimeError as error:
                # Only CUDA has an exception class for out-of-memory errors.
                if not any(text in str(error) for text in ("out of memory", "allocate memory")):
                    raise
            if self.size == 1:
                raise RunError(f"The memory ran out, even at batch size 1. {self._hint}")
            self.size //= 2
            torch.cuda.empty_cache()
