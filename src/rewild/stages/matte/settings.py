"""The parameters and back ends of the `matte` stage."""

from dataclasses import dataclass

from rewild.models.backends import BackendSpec, ResourceCost

MATTE_BACKENDS = {
    "band": BackendSpec("rewild.stages.matte.band:load_band_matter", ResourceCost(220, 35, 0.1)),
    "vitmatte_tiles": BackendSpec(
        "rewild.stages.matte.vitmatte:load_tiled_vitmatte",
        ResourceCost(1800, 100, 2.4),
        uses_torch=True,
        weights_kind="vitmatte",
    ),
    "vitmatte_frames": BackendSpec(
        "rewild.stages.matte.vitmatte:load_frame_vitmatte",
        ResourceCost(2000, 3000, 18),
        uses_torch=True,
        weights_kind="vitmatte",
    ),
}


@dataclass(frozen=True)
class MatteParameters:
    method: str = "band"  # a key of MATTE_BACKENDS
    erode_px: int = 2  # the width of the trimap's unknown band inside the mask
    dilate_px: int = 3  # and outside it
    decoys: bool = True  # also inpaint positions that never had a marker
    sequence: str = ""  # seeds the decoys
