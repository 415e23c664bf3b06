"""The parameters and back ends of the `segment` stage."""

from dataclasses import dataclass

from rewild.models.backends import BackendSpec, ResourceCost

SEGMENT_BACKENDS = {
    "sam2_onnx": BackendSpec(
        "rewild.stages.segment.sam2:load_sam2_onnx_backend",
        ResourceCost(420, 80, 0.3),
        weights_kind="sam2_onnx",
        default_model="facebook/sam2.1-hiera-tiny",
    ),
    "sam2": BackendSpec(
        "rewild.stages.segment.sam2_torch:load_sam2_backend",
        ResourceCost(2000, 200, 3.4),
        uses_torch=True,
        weights_kind="sam2",
        default_model="facebook/sam2.1-hiera-small",
    ),
    "sam": BackendSpec(
        "rewild.stages.segment.sam1:load_sam_backend",
        ResourceCost(5000, 200, 50),
        uses_torch=True,
        weights_kind="sam",
        default_model="facebook/sam-vit-base",
        ignored_settings=("crop_px",),
    ),
}


@dataclass(frozen=True)
class SegmentParameters:
    method: str = "sam2_onnx"  # a key of SEGMENT_BACKENDS
    crop_px: int = 512  # the side of SAM 2.1's input
    key_frame_motion: float = 0.1  # the maximum limb motion between keyframes, per subject size
    clean_plate: bool = True  # refine the masks by background subtraction
