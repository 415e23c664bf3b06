"""Missing and damaged weights, and failed downloads. Every server here is on the loopback."""

import json
import os
import re
import shutil
import time
from collections import deque
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import huggingface_hub
import numpy as np
import pytest
import requests
import torch
from pickle_payload import FileCreatingPickle
from safetensors.numpy import save

from rewild.errors import InputError
from rewild.models.checkpoint import read_checkpoint
from rewild.models.manifest import PROPAINTER_PARTS, ModelManifest, resolve_entry_path
from rewild.models.weights_directory import WEIGHTS_DIRECTORY_ENV_VAR
from rewild.stages.weights import model_store
from rewild.stages.weights.model_store import resolve_model
from rewild.stages.weights.sources import MODEL_SOURCES

TENSORS = save({"weight": np.arange(99.0)})
NETWORK = {"config.json": b"{}", "model.safetensors": TENSORS}
PIPELINE = {
    "model_index.json": b'{"unet": ["a", "B"], "scheduler": ["a", "C"], "checker": [null, null]}',
    "scheduler/scheduler_config.json": b"{}",
    "unet/config.json": b"{}",
    "unet/diffusion_pytorch_model.safetensors": TENSORS,
}
SHARDED = {
    "config.json": b"{}",
    "model.safetensors.index.json": json.dumps(
        {"weight_map": {str(n): f"model-{n}-of-2.safetensors" for n in (1, 2)}}
    ).encode(),
    "model-1-of-2.safetensors": TENSORS,
    "model-2-of-2.safetensors": TENSORS,
}


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
    return directory


def truncate_file(path):
    os.truncate(path, path.stat().st_size - 1 - path.stat().st_size // 10)


def corrupt_last_byte(path):
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    os.utime(path, (0, 0))


@pytest.mark.parametrize("kind", [*MODEL_SOURCES, "unlisted"])
def test_resolve_model_rejects_an_empty_directory(kind, tmp_path):
    (directory := tmp_path / "local").mkdir()

    with pytest.raises(InputError, match=re.escape(str(directory))):
        resolve_model(kind, str(directory), tmp_path / "cache")


@pytest.mark.parametrize("damage", [truncate_file, Path.unlink])
@pytest.mark.parametrize(
    ("kind", "files", "name"),
    [
        ("sam2", NETWORK, "model.safetensors"),
        ("vitmatte", NETWORK, "config.json"),
        ("backbone", NETWORK, "model.safetensors"),
        ("unlisted", NETWORK, "model.safetensors"),
        ("sam", SHARDED, "model-2-of-2.safetensors"),
        ("diffusion", PIPELINE, "unet/diffusion_pytorch_model.safetensors"),
        ("diffusion", PIPELINE, "scheduler/scheduler_config.json"),
    ],
)
def test_resolve_model_rejects_a_damaged_local_directory(kind, files, name, damage, tmp_path):
    directory = write_files(tmp_path / "local", files)
    resolve_model(kind, str(directory), tmp_path / "cache")
    damage(directory / name)

    with pytest.raises(InputError, match=re.escape(str((directory / name).parent))):
        resolve_model(kind, str(directory), tmp_path / "cache")


@pytest.mark.parametrize("is_zip", [True, False])
@pytest.mark.parametrize("kind", ["yolo", "sam", "backbone", "propainter"])
def test_resolve_model_rejects_but_keeps_a_truncated_local_checkpoint(kind, is_zip, tmp_path):
    for part in PROPAINTER_PARTS:
        path = tmp_path / f"{part}.pth"
        torch.save({"weight": torch.ones(999)}, path, _use_new_zipfile_serialization=is_zip)
    name = str(tmp_path if kind == "propainter" else path)
    resolve_model(kind, name, tmp_path / "cache")
    truncate_file(path)

    with pytest.raises(InputError, match=r"propainter\.pth is damaged"):
        resolve_model(kind, name, tmp_path / "cache")
    assert path.exists()


@pytest.fixture
def hub(monkeypatch):
    """A fake `snapshot_download`, which trusts its cache as the real one does."""

    def download_snapshot(name, revision, cache_dir, allow_patterns):
        snapshot = cache_dir / "snapshots" / (revision or state["head"])
        snapshot.mkdir(parents=True, exist_ok=True)
        for file_name, content in state["files"].items():
            if not (cache_dir / "blobs" / file_name).exists():
                write_files(cache_dir / "blobs", {file_name: content})
            if not (snapshot / file_name).is_symlink():
                (snapshot / file_name).symlink_to(cache_dir / "blobs" / file_name)
        return snapshot

    def convert_model(checkpoint, crop_px, output_directory):
        write_files(output_directory, {"encoder.onnx": b"encoder", "decoder.onnx.data": b"decoder"})

    state = {"head": "first", "files": NETWORK}
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download_snapshot)
    monkeypatch.setattr(model_store, "_convert_sam2", convert_model)
    return state


@pytest.mark.parametrize("damage", [truncate_file, corrupt_last_byte, Path.unlink])
@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("sam2", "model.safetensors"),
        ("sam2_onnx", "encoder.onnx"),
        ("sam2_onnx", "decoder.onnx.data"),
    ],
)
def test_resolve_model_restores_a_damaged_cache_at_the_same_revision(
    kind, name, damage, hub, tmp_path
):
    entry = resolve_model(kind, "lab/model", tmp_path)
    path = resolve_entry_path(entry, tmp_path) / name
    expected = path.read_bytes()
    damage(path)
    hub["head"] = "second"

    assert resolve_model(kind, "lab/model", tmp_path) == entry
    assert path.read_bytes() == expected


def test_resolve_model_rewrites_damaged_cache_records(hub, tmp_path):
    entry = resolve_model("sam2_onnx", "lab/model", tmp_path)
    for record in tmp_path.glob("rewild/*.json"):
        truncate_file(record)

    assert resolve_model("sam2_onnx", "lab/model", tmp_path) == entry


@pytest.mark.parametrize("has_checksums", [True, False])
def test_resolve_model_uses_a_copied_cache_offline(has_checksums, hub, tmp_path, monkeypatch):
    entry = resolve_model("sam2", "lab/model", tmp_path / "old")
    shutil.copytree(tmp_path / "old", tmp_path / "new", copy_function=shutil.copy)
    if not has_checksums:
        next(tmp_path.glob("new/rewild/checksums_*")).unlink()
    monkeypatch.setattr(huggingface_hub, "snapshot_download", None)

    assert resolve_model("sam2", "lab/model", tmp_path / "new") == entry


def test_resolve_model_rejects_a_repository_without_weights(hub, tmp_path):
    hub["files"] = {"config.json": b"{}"}

    with pytest.raises(InputError, match=r"model\.safetensors is missing"):
        resolve_model("sam2", "lab/model", tmp_path)


def test_get_path_names_the_fix_for_damaged_weights(hub, tmp_path, monkeypatch):
    monkeypatch.setenv(WEIGHTS_DIRECTORY_ENV_VAR, str(tmp_path))
    manifest = tmp_path / "segment.json"
    manifest.write_text(
        json.dumps({"segment.model": resolve_model("sam2_onnx", "lab/model", tmp_path)})
    )
    truncate_file(ModelManifest.load(manifest).get_path("segment.model") / "encoder.onnx")

    with pytest.raises(InputError, match=r"damaged: .*encoder\.onnx.*--force .*segment\.json"):
        ModelManifest.load(manifest).get_path("segment.model")


def test_resolve_model_removes_only_conversions_unused_for_a_month(hub, tmp_path):
    def convert_version(version):
        return resolve_entry_path(
            resolve_model("sam2_onnx", "lab/model", tmp_path, version), tmp_path
        )

    unused, recently_read = convert_version("1"), convert_version("2")
    os.utime(unused / "encoder.onnx", (0, 0))
    os.utime(recently_read / "encoder.onnx", (time.time(), 0))

    newest = convert_version("3")

    assert set(tmp_path.glob("rewild/*/")) == {recently_read, newest}


def test_resolve_model_reports_the_root_cause_of_a_failed_download(tmp_path, monkeypatch):
    def fail_download(*_, **__):
        raise OSError("not in the cache") from OverflowError("timeout is too large")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", fail_download)

    with pytest.raises(InputError, match=r"not in the cache.*OverflowError: timeout is too large"):
        resolve_model("sam2", "lab/model", tmp_path)


@pytest.mark.parametrize("name", ["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"])
def test_resolve_model_limits_hub_timeouts_to_what_poll_accepts(name, hub, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, name, 1_500_000_000)

    resolve_model("sam2", "lab/model", tmp_path)

    assert 3600 < getattr(huggingface_hub.constants, name) < 2**31 / 1000


def test_resolve_model_retries_a_yolo_download(tmp_path, monkeypatch):
    torch.save(torch.ones(30_000), tmp_path / "published.pt")
    content, statuses = (tmp_path / "published.pt").read_bytes(), deque([503, 200])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status := statuses.popleft())
            self.end_headers()
            self.wfile.write(content if status == 200 else b"")

    with HTTPServer(("127.0.0.1", 0), Handler) as server, requests.Session() as session:
        Thread(target=server.serve_forever, daemon=True).start()
        session.trust_env, url = False, f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(requests, "get", lambda _, **options: session.get(url, **options))
        monkeypatch.setattr(time, "sleep", lambda _: None)
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        try:
            entry = resolve_model("yolo", "yolov8n-seg.pt", tmp_path)
        finally:
            server.shutdown()

    assert resolve_entry_path(entry, tmp_path).read_bytes() == content and not statuses


@pytest.mark.filterwarnings("error")
def test_read_checkpoint_loads_legacy_format_without_running_its_code(tmp_path):
    metadata = {"sigmas": np.ones(17), "history": FileCreatingPickle(tmp_path / "created")}
    content = {"state_dict": {"weight": torch.arange(5)}, "meta": metadata}
    torch.save(content, tmp_path / "coco.pth", _use_new_zipfile_serialization=False)

    assert read_checkpoint(tmp_path / "coco.pth")["state_dict"]["weight"].tolist() == [*range(5)]
    assert not (tmp_path / "created").exists()
