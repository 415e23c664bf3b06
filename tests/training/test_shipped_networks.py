import cv2
import pytest
from marker_images import SKIN_BGR, create_skin_image, draw_marker, inpaint_image

from rewild.geometry.marker_footprints import MarkerFootprints
from rewild.markers import detector, patch_inpainter
from rewild.training import detector_net, patch_net
from rewild.training.trainer import export_onnx


def test_train_patch_net_exports_usable_weights_without_source_paths(tmp_path, monkeypatch):
    weights_path = tmp_path / "inpainter.onnx"
    network = patch_net.train_patch_net(steps=40, patch_count=300, dog_count=1)
    export_onnx(network, patch_net.EXAMPLE_INPUTS, [0], weights_path)
    monkeypatch.setattr(patch_inpainter, "INPAINTER_WEIGHTS_PATH", weights_path)
    marked = cv2.circle(create_skin_image(40, 40), (20, 20), 3, (255, 255, 255), -1)

    inpainted = inpaint_image(marked, MarkerFootprints.from_arrays([[20, 20]], 3))

    assert inpainted[20, 20].tolist() == pytest.approx(SKIN_BGR, abs=30)
    assert b"patch_net.py" not in weights_path.read_bytes()


def test_train_detector_net_exports_weights_that_detect_a_marker(tmp_path, monkeypatch):
    weights_path = tmp_path / "detector.onnx"
    network = detector_net.train_detector_net(steps=150, patch_count=1800, dog_count=1)
    export_onnx(network, detector_net.EXAMPLE_INPUTS, [0, 1, 2], weights_path)
    monkeypatch.setattr(detector, "DETECTOR_WEIGHTS_PATH", weights_path)
    marked = draw_marker(create_skin_image(120, 70), 81, 30, 3)

    detection_map = detector.MarkerDetector().detect_markers(marked, scale=1)

    centers_px, _ = detection_map.find_peaks(min_logit=-3)
    assert centers_px[0] == pytest.approx([81, 30], abs=2)
