"""Each model's back end, and the presets made of them. SAM has its published weights."""

import json
import os
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
import tiny_models
import torch
from numpy.testing import assert_allclose
from pycocotools import mask as rle
from running import compute_iou, list_jobs, read_dataset, run_snakemake
from sam_checkpoint import write_checkpoint

from rewild.errors import InputError
from rewild.geometry.boxes import Box
from rewild.io.images import read_image
from rewild.io.video import read_frames
from rewild.models.manifest import resolve_entry_path
from rewild.models.weights_directory import get_weights_directory
from rewild.models.yolo import YoloSegmenter
from rewild.simulator.scene import Scene
from rewild.stages.background.diffusion import DiffusionGenerator, select_dtype
from rewild.stages.inpaint.propainter import ProPainter
from rewild.stages.matte.tiling import predict_tiled_alpha
from rewild.stages.matte.trimap import UNKNOWN, make_trimap
from rewild.stages.matte.vitmatte import VitMatte
from rewild.stages.segment.sam1 import load_sam_predictor
from rewild.stages.segment.sam_prompts import predict_subject_mask
from rewild.stages.weights.model_store import resolve_model
from rewild.utils.hashing import compute_sha256

SKY = tiny_models.SKY_RGB[::-1]


def create_model_fixture(name, make_model):
    return pytest.fixture(scope="module", name=name.removesuffix(".pt"))(
        lambda tmp_path_factory: make_model(tmp_path_factory.mktemp("models") / name)
    )


_propainter = create_model_fixture("propainter", tiny_models.make_propainter)
_vitmatte = create_model_fixture("vitmatte", tiny_models.make_vitmatte)
_yolo = create_model_fixture("yolo.pt", tiny_models.make_yolo)
_diffusion = create_model_fixture("diffusion", tiny_models.make_diffusion)


@pytest.fixture(params=["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def device(request):
    return request.param


@pytest.fixture(scope="module")
def held_out_frame():
    """The tiny models' dog at a time that is not in their training data, and its markers."""
    scene = Scene(0, tiny_models.SIZE)
    return scene.render_frame(0.05), scene.camera.project(scene.compute_marker_positions(0.05))


def test_propainter_inpaints_fur_in_a_single_small_frame(propainter, held_out_frame, device):
    render, _ = held_out_frame
    y, x = np.unravel_index(
        cv2.distanceTransform(render.matte, cv2.DIST_L2, 3).argmax(), render.matte.shape
    )
    truth = render.unmarked[None, y - 25 : y + 25, x - 30 : x + 31]
    holes = np.zeros(truth.shape[:3], bool)
    holes[:, 20:30, 22:34] = True

    inpainted = ProPainter(propainter, device)(
        np.where(holes[..., None], np.uint8(255), truth), holes
    )

    assert (inpainted[~holes] == truth[~holes]).all()
    assert_allclose(inpainted[holes].mean(axis=0), truth[holes].mean(axis=0), atol=30)


def test_vitmatte_recovers_alpha_in_full_frame_and_tiles(vitmatte, held_out_frame, device):
    render, _ = held_out_frame
    image, truth = render.unmarked[100:301, 130:473], render.matte[100:301, 130:473] / 255
    trimap, network = make_trimap(truth > 0.5, 3, 5), VitMatte(vitmatte, device)

    def compute_error(alpha):
        return np.abs(alpha - truth)[trimap == UNKNOWN].mean()

    untiled, tiled = (predict_tiled_alpha(network, image, trimap, side) for side in (999, 128))

    assert compute_error(untiled) < 0.08 and compute_error(tiled) < 0.08
    assert np.abs(untiled - tiled).max() < 0.15
    shifts = [np.roll(untiled, step, axis) for step in (-1, 1) for axis in (0, 1)]
    swapped = predict_tiled_alpha(network, image[..., ::-1], trimap, 999)
    assert min(map(compute_error, [*shifts, swapped])) > 1.15 * compute_error(untiled)
    for code, alpha in ((0, 0), (255, 1)):
        assert_allclose(network([image], [trimap])[0][trimap == code].mean(), alpha, atol=0.04)


def test_vitmatte_input_has_imagenet_normalization(vitmatte):
    network, inputs = VitMatte(vitmatte, "cpu"), []
    network._model.register_forward_pre_hook(lambda _, arguments: inputs.append(arguments[0]))

    network([np.full((32, 32, 3), (0, 51, 255), np.uint8)], [np.full((32, 32), 255, np.uint8)])

    expected_rgb = (np.array([1, 0.2, 0]) - tiny_models.IMAGENET_MEAN) / tiny_models.IMAGENET_STD
    assert_allclose(inputs[0][0, :, 0, 0], [*expected_rgb, 1], atol=1e-5)


def test_vitmatte_reduces_batch_size_when_out_of_memory(vitmatte, held_out_frame, monkeypatch):
    render, _ = held_out_frame
    trimap, network = make_trimap(render.matte > 127, 3, 5), VitMatte(vitmatte, "cpu")
    expected = predict_tiled_alpha(network, render.unmarked, trimap, 128)
    model, max_batch_size = network._model, 2

    def run_with_memory_limit(pixels):
        if len(pixels) > max_batch_size:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return model(pixels)

    monkeypatch.setattr(network, "_model", run_with_memory_limit)
    assert_allclose(predict_tiled_alpha(network, render.unmarked, trimap, 128), expected, atol=1e-4)
    max_batch_size = 0
    with pytest.raises(InputError, match=r"memory ran out.*matte\.method"):
        predict_tiled_alpha(network, render.unmarked, trimap, 128)


def test_yolo_detects_the_dog_at_image_size_without_telemetry(
    yolo, held_out_frame, tmp_path, device
):
    render, _ = held_out_frame
    detector = YoloSegmenter(yolo, device, tmp_path, "segment.yolo")

    assert compute_iou(detector.segment_instances(render.unmarked)[0], render.matte > 127) > 0.6
    assert detector.contains_person_or_animal(
        render.unmarked
    ) and not detector.contains_person_or_animal(render.unmarked[..., ::-1])
    from ultralytics.utils import AUTOINSTALL, events

    assert not AUTOINSTALL and not events.events.enabled


def test_yolo_preserves_thread_counts(yolo, tmp_path):
    """In a new process, because the first import of Ultralytics changes some of them."""
    script = """
import os, pathlib, sys, cv2, numpy, torch
from rewild.models.yolo import YoloSegmenter
torch.set_num_threads(9)
cv2.setNumThreads(3)
detector = YoloSegmenter(pathlib.Path(sys.argv[1]), "cpu", pathlib.Path(sys.argv[2]), "yolo")
detector.segment_instances(numpy.zeros((8, 64, 3), numpy.uint8))
print(torch.get_num_threads(), cv2.getNumThreads(), os.environ.get("OMP_NUM_THREADS"))
"""
    environment = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}

    output = subprocess.check_output(
        [sys.executable, "-c", script, yolo, tmp_path], env=environment
    )

    assert output.split()[-3:] == [b"9", b"3", b"None"]


@pytest.mark.parametrize(
    ("scheduler", "steps", "expected_scale"),
    [("DDIMScheduler", 10, 7.5), ("DDIMScheduler", 4, 0), ("LCMScheduler", 10, 0)],
)
def test_diffusion_disables_guidance_for_distilled_models(
    diffusion, tmp_path, scheduler, steps, expected_scale
):
    index_path = shutil.copytree(diffusion, tmp_path / "model") / "model_index.json"
    index_path.write_text(index_path.read_text().replace("DDIMScheduler", scheduler))
    generate_image = DiffusionGenerator(index_path.parent, "cpu", steps, (64, 64))

    generate_image("a floor", 1)

    assert generate_image._pipeline.guidance_scale == expected_scale


def test_diffusion_keeps_default_scale_for_embedded_guidance(diffusion, tmp_path):
    from diffusers import UNet2DConditionModel

    unet_directory = shutil.copytree(diffusion, tmp_path / "model") / "unet"
    config = UNet2DConditionModel.load_config(unet_directory)
    UNet2DConditionModel.from_config(config, time_cond_proj_dim=8).save_pretrained(unet_directory)
    generate_image = DiffusionGenerator(unet_directory.parent, "cpu", 2, (64, 64))

    generate_image("a floor", 1)

    assert generate_image._pipeline.guidance_scale == 7.5


@pytest.mark.parametrize(
    ("denoiser", "device_type", "supports_bfloat16", "expected"),
    [
        ("unet", "cuda", True, torch.float16),
        ("transformer", "cuda", True, torch.bfloat16),
        ("transformer", "cuda", False, torch.float32),
        ("transformer", "cpu", True, torch.float32),
    ],
)
def test_diffusion_dtype_matches_the_denoiser(
    monkeypatch, denoiser, device_type, supports_bfloat16, expected
):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: supports_bfloat16)

    assert select_dtype({denoiser: ["diffusers", "Model"]}, torch.device(device_type)) == expected


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_diffusion_nan_is_an_error(diffusion):
    generate_image = DiffusionGenerator(diffusion, "cpu", 1, (64, 64))
    generate_image._pipeline.unet.conv_out.bias.data.fill_(torch.nan)

    with pytest.raises(InputError, match=r"background\.model produced NaN in torch\.float32"):
        generate_image("a floor", 1)


def test_diffusion_is_seeded_and_matches_the_video_size(diffusion, device):
    generate_image = DiffusionGenerator(diffusion, device, steps=2, size=(301, 170))

    image = generate_image("a floor", 1)

    assert image.shape == (170, 301, 3)
    assert_allclose(image.mean(axis=(0, 1)), SKY, atol=25)
    assert (generate_image("a floor", 1) == image).all()
    assert (generate_image("a floor", 2) != image).any() and (
        generate_image("sand", 1) != image
    ).any()


def test_loaders_name_the_setting_of_a_wrong_model(vitmatte, diffusion):
    with pytest.raises(InputError, match=r"cannot be loaded.*segment\.model"):
        load_sam_predictor(vitmatte, "cpu")
    with pytest.raises(InputError, match=r"cannot be loaded.*matte\.model"):
        VitMatte(diffusion, "cpu")


def test_sam_predicts_the_same_mask_through_both_libraries(held_out_frame, tmp_path, device):
    render, markers = held_out_frame
    directory = resolve_entry_path(
        resolve_model("sam", "facebook/sam-vit-base", get_weights_directory()),
        get_weights_directory(),
    )

    first, second = (
        predict_subject_mask(
            load_sam_predictor(model, device), render.unmarked, Box(0, 0, 640, 360), markers
        ).logits
        > 0
        for model in (directory, write_checkpoint(directory, tmp_path / "sam_vit_b.pth"))
    )

    assert compute_iou(first, second) >= 0.99
    assert compute_iou(first, render.matte > 127) > 0.9


@pytest.mark.parametrize(
    ("preset", "segmenter"),
    [("full", "facebook/sam2.1-hiera-small"), ("paper", "facebook/sam-vit-base")],
)
def test_preset_runs_end_to_end(preset, segmenter, tmp_path, propainter, vitmatte, yolo, diffusion):
    config = {
        "preset": preset,
        "simulator": {"dogs": 1, "frames": 2, "width": 640, "handler": False},
        "align": {"method": "given"},
        "inpaint": {"model": propainter, "long_side_px": 320},
        "segment": {"yolo": yolo},
        "matte": {"model": vitmatte},
        "background": {"model": diffusion, "steps": 2}
        | ({"yolo": yolo} if preset == "full" else {}),
    }
    (tmp_path / "config.yaml").write_text(json.dumps(config, default=str))
    capture = tmp_path / "results/simulated/walk_0"

    assert run_snakemake(tmp_path, "wild_dataset").count("gpu=1") >= 4

    truth, entries = np.load(capture / "truth/truth.npz"), read_dataset(tmp_path / "results/wild")
    unmarked = read_frames(capture / "truth/unmarked.mp4", range(2))
    for frame, ((_, image, annotation, _), expected_image) in enumerate(
        zip(entries, unmarked, strict=True)
    ):
        wild, dog = (
            read_image(tmp_path / "results/wild" / image["file_name"]),
            truth["masks"][frame],
        )
        x, y = truth["xy"][frame, truth["visible"][frame]].round().astype(int).T
        assert compute_iou(rle.decode(annotation["segmentation"]) > 0, dog) > 0.87
        assert np.median(cv2.absdiff(wild, expected_image)[dog]) < 8
        assert np.median(cv2.absdiff(wild, expected_image)[y, x]) < 35
        assert_allclose(wild[~dog].mean(axis=0), SKY, atol=25)

    card = json.loads((tmp_path / "results/wild/card.json").read_text())
    assert card["methods"]["background"] == "diffusion"
    assert card["weights"]["segment.model"]["name"] == segmenter
    assert card["weights"]["segment.yolo"]["revision"] == f"sha256:{compute_sha256(yolo)}"
    assert "non-commercial" in card["weights"]["inpaint.model"]["licence"]
    assert card["sequences"][0]["video_sha256"] == compute_sha256(capture / "video.mp4")
    assert card["sequences"][0]["backgrounds"][0]["prompt"].startswith("A clean and empty")
    assert str(tmp_path.parent) not in json.dumps(card)

    planned = list_jobs(
        run_snakemake(tmp_path, "wild_dataset", "-n", "--config", "matte={method: band}")
    )
    assert planned == ["composite", "dataset", "matte", "stage_weights", "wild_dataset"]
