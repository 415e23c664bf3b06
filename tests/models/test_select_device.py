import pytest
import torch

from rewild.errors import InputError
from rewild.models import torch_runtime
from rewild.models.torch_runtime import select_device


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_select_device_prefers_cuda_then_mps_and_rejects_missing_cuda(
    monkeypatch, cuda, mps, expected
):
    monkeypatch.setattr(torch_runtime, "_NVIDIA_FILES", {})
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)

    assert select_device("auto").type == expected
    if not cuda:
        with pytest.raises(InputError, match="device is cuda"):
            select_device("cuda")


@pytest.fixture
def unusable_gpu(monkeypatch, tmp_path):
    """A device node exists, and every CUDA call fails."""

    def raise_driver_error(*_, **__):
        raise RuntimeError("The NVIDIA driver on your system is too old")

    (tmp_path / "nvidia0").touch()
    pattern = torch_runtime._NVIDIA_FILES["/dev"]
    monkeypatch.setattr(torch_runtime, "_NVIDIA_FILES", {str(tmp_path): pattern})
    monkeypatch.setattr(torch, "ones", raise_driver_error)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.mark.parametrize("setting", ["auto", "cuda"])
@pytest.mark.parametrize("visible_devices", [None, "0,1", "GPU-8932f937"])
def test_select_device_rejects_unusable_gpu(unusable_gpu, monkeypatch, setting, visible_devices):
    if visible_devices:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible_devices)

    with pytest.raises(InputError, match=r"NVIDIA GPU.*driver .* too old.*set device to cpu"):
        select_device(setting)


@pytest.mark.parametrize("visible_devices", ["", "-1", "NoDevFiles"])
def test_select_device_uses_cpu_if_gpu_is_hidden(unusable_gpu, monkeypatch, visible_devices):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible_devices)

    assert select_device("auto").type == "cpu"


def test_select_device_ignores_unusable_gpu_if_set_to_cpu(unusable_gpu):
    assert select_device("cpu").type == "cpu"
