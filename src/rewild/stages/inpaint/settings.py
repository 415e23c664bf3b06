"""The parameters and back ends of the `inpaint` stage."""

from dataclasses import dataclass

from rewild.models.backends import BackendSpec, ResourceCost

INPAINT_BACKENDS = {
    "patch_net": BackendSpec(
        "rewild.stages.inpaint.patch_net:load_patch_net",
        ResourceCost(140, 35, 0.04),
        ignored_settings=("window", "long_side_px"),
    ),
    "propainter_patches": BackendSpec(
        "rewild.stages.inpaint.propainter:load_patch_propainter",
        ResourceCost(2500, 100, 10),
        uses_torch=True,
        weights_kind="propainter",
        ignored_settings=("long_side_px",),
    ),
    "propainter_frames": BackendSpec(
        "rewild.stages.inpaint.propainter:load_frame_propainter",
        ResourceCost(16000, 100, 170),
        uses_torch=True,
        weights_kind="propainter",
    ),
}


@dataclass(frozen=True)
class InpaintParameters:
    method: str = "patch_net"  # a key of INPAINT_BACKENDS
    window: int = 24  # the number of frames that a video inpainter gets at once
    long_side_px: int = 1280  # full frames are downscaled to this size
    texture: bool = True  # transfer high-frequency detail and chroma from nearby pixels
