"""The config schema and the presets. workflow_docs/settings.md explains every setting."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from rewild.errors import InputError, find_closest_match, format_quoted
from rewild.io.image_encoding import ImageEncoding, ImageFormat
from rewild.keypoints import animal3d
from rewild.models.backends import BackendSpec
from rewild.stages.align.settings import AlignMethod, AlignParameters, UpAxis
from rewild.stages.background.settings import BACKGROUND_BACKENDS, BackgroundParameters
from rewild.stages.composite.settings import CompositeParameters
from rewild.stages.inpaint.settings import INPAINT_BACKENDS, InpaintParameters
from rewild.stages.matte.settings import MATTE_BACKENDS, MatteParameters
from rewild.stages.project.settings import ProjectParameters
from rewild.stages.segment.settings import SEGMENT_BACKENDS, SegmentParameters

SIMULATOR_CAPTURES = "simulator"
NO_MODEL = "none"
# What each preset changes from the defaults below.
_PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "light": {},
    "full": {
        "inpaint": {"method": "propainter_patches"},
        "segment": {"method": "sam2", "yolo": "yolov8s-seg.pt"},
        "matte": {"method": "vitmatte_tiles", "erode_px": 5, "dilate_px": 7},
        "background": {"method": "diffusion", "yolo": "yolov8s-seg.pt"},
    },
    "paper": {
        "inpaint": {"method": "propainter_frames", "window": 10, "texture": False},
        "segment": {
            "method": "sam",
            "yolo": "yolov8x-seg.pt",
            "key_frame_motion": 0,
            "clean_plate": False,
        },
        "matte": {"method": "vitmatte_frames", "erode_px": 5, "dilate_px": 7},
        "background": {"method": "diffusion"},
        "wild": {"decoys": False, "shadow": False, "match": False},
    },
}
# With the simulator's few dogs, training is a demo that takes minutes instead of days.
_SHORT_TRAINING = {"input_px": 128, "epochs": 20, "batch": 8, "rate": 1e-3, "rate_drops": [17]}
_DEMO: dict[str, dict[str, Any]] = {
    "pose": _SHORT_TRAINING | {"models": ["small", "dinov2_s"], "patience": 0},
    "finetune": _SHORT_TRAINING | {"models": ["small_2d"], "warm_up_steps": 20},
}
Dataset = Literal["lab", "wild", "clean"]
Model3d = Literal["hourglass", "dlc2018", "dpose_resnet50", "dinov2_s", "dinov2_b", "small"]
Model2d = Literal["hrnet_w48", "vitpose_b", "vitpose_h", "small_2d"]


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        str_min_length=1,
        validate_default=True,  # or 14 and 14.0 would be two settings
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, values: Any) -> Any:
        """An empty section is null in YAML, and `--config` passes a null on as text."""
        if not isinstance(values, dict):
            return values
        return {
            key: value
            for key, value in values.items()
            if key not in cls.model_fields or value not in (None, "null")
        }


def _validate_method(backends: Mapping[str, BackendSpec]) -> AfterValidator:
    def check_method(method: str) -> str:
        if method not in backends:
            raise ValueError(f"should be one of {format_quoted(backends)}")
        return method

    return AfterValidator(check_method)


class Markers(Section):
    diameter_mm: float = Field(default=AlignParameters.diameter_mm, ge=1, le=100)
    shutter: float = Field(default=ProjectParameters.shutter, ge=0, le=1)


class Keypoints(Section):
    rename: dict[str, str] = {}
    exclude: list[str] = []
    flip_pairs: list[tuple[str, str]] | None = None
    skeleton: list[tuple[str, str]] | None = None

    @property
    def names(self) -> list[str]:
        """The marker and keypoint names that these settings refer to."""
        pairs = [*(self.flip_pairs or []), *(self.skeleton or [])]
        return [*self.rename, *self.exclude, *(name for pair in pairs for name in pair)]


class Calibration(Section):
    unit: Literal["auto", "mm", "cm", "m"] = "auto"


class Align(Section):
    method: AlignMethod = AlignParameters.method
    up: UpAxis = AlignParameters.up


class Frames(Section):
    min_in_view: float = Field(default=ProjectParameters.min_in_view, gt=0, le=1)


class Inpaint(Section):
    method: Annotated[str, _validate_method(INPAINT_BACKENDS)] = InpaintParameters.method
    model: str = "propainter"
    window: int = Field(default=InpaintParameters.window, ge=2, le=80)
    long_side_px: int = Field(default=InpaintParameters.long_side_px, ge=128)
    texture: bool = InpaintParameters.texture


class Segment(Section):
    method: Annotated[str, _validate_method(SEGMENT_BACKENDS)] = SegmentParameters.method
    model: str = str(SEGMENT_BACKENDS[SegmentParameters.method].default_model)
    yolo: str = NO_MODEL
    crop_px: int = Field(default=SegmentParameters.crop_px, ge=256, le=1024, multiple_of=32)
    key_frame_motion: float = Field(default=SegmentParameters.key_frame_motion, ge=0)
    clean_plate: bool = SegmentParameters.clean_plate


class Matte(Section):
    method: Annotated[str, _validate_method(MATTE_BACKENDS)] = MatteParameters.method
    model: str = "hustvl/vitmatte-small-composition-1k"
    erode_px: int = Field(default=MatteParameters.erode_px, ge=1, le=50)
    dilate_px: int = Field(default=MatteParameters.dilate_px, ge=1, le=50)


class Background(Section):
    method: Annotated[str, _validate_method(BACKGROUND_BACKENDS)] = BackgroundParameters.method
    photos: str | None = None
    model: str = "stable-diffusion-v1-5/stable-diffusion-v1-5"
    prompts: list[str] = []
    steps: int = Field(default=BackgroundParameters.steps, ge=1, le=1000)
    yolo: str = NO_MODEL
    count: int = Field(default=BackgroundParameters.count, ge=1, le=100)
    seed: int = BackgroundParameters.seed


class Wild(Section):
    decoys: bool = MatteParameters.decoys
    shadow: bool = CompositeParameters.shadow
    match: bool = CompositeParameters.match


class Output(Section):
    image_format: ImageFormat = ImageEncoding.image_format
    jpeg_quality: int = Field(default=ImageEncoding.jpeg_quality, ge=1, le=100)


class Splits(Section):
    val: float = Field(default=0.15, ge=0, lt=0.5)
    test: float = Field(default=0.15, ge=0, lt=0.5)


Epochs = Annotated[int, Field(ge=1)]
Count = Annotated[int, Field(ge=0)]
Batch = Annotated[int, Field(ge=2, le=1024)]
Rate = Annotated[float, Field(gt=0, le=1)]
Divisor = Annotated[float, Field(ge=1)]
Probability = Annotated[float, Field(ge=0, le=1)]
Jitter = Annotated[float, Field(ge=0, le=0.5)]
Degrees = Annotated[float, Field(ge=0, le=180)]


class Training(Section):
    """The defaults are those of 3DDogs."""

    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field(default=[0], min_length=1)
    input_px: int | None = Field(default=None, ge=64, le=1024, multiple_of=32)
    epochs: Epochs = 300
    patience: Count = 5
    batch: Batch = 8
    rate: Rate = 3e-5
    rate_drops: list[int] = [7]
    drop_by: Divisor = 30
    warm_up_steps: Count = 0
    colour_chance: Probability = 0.3
    box_jitter: Jitter = 0.1
    rotate_deg: Degrees = 0
    flip: bool = False


class Pose(Training):
    models: list[Model3d] = Field(
        default=["hourglass", "dlc2018", "dpose_resnet50", "dinov2_s", "dinov2_b"], min_length=1
    )
    datasets: list[Dataset] = Field(default=["lab", "wild"], min_length=1)
    root: str | None = None


class CocoFile(Section):
    annotations: str
    images: str


class Finetune(Training):
    """The defaults are those of SynthPose."""

    epochs: Epochs = 30
    patience: Count = 0
    batch: Batch = 32
    rate: Rate = 5e-4
    rate_drops: list[int] = [15, 20]
    drop_by: Divisor = 10
    warm_up_steps: Count = 500
    colour_chance: Probability = 0
    box_jitter: Jitter = 0.25
    rotate_deg: Degrees = 40
    flip: bool = True
    models: list[Model2d] = Field(default=["hrnet_w48", "vitpose_b"], min_length=1)
    starts: list[Literal["pretrained", "scratch"]] = Field(
        default=["pretrained", "scratch"], min_length=1
    )
    datasets: list[Dataset | CocoFile] = Field(default=["wild"], min_length=1)
    tests: list[Dataset | CocoFile] = Field(default=["wild"], min_length=1)


class Animal3d(Section):
    folder: str | None = None
    markers: dict[str, str] | None = None

    @property
    def keypoint_map(self) -> dict[str, str]:
        return self.markers or animal3d.KEYPOINT_TO_DOG_MARKER


class Kinematics(Section):
    pose_model: str | None = None
    opensim_model: str | None = None
    scale: bool = True
    low_pass_hz: float = Field(default=12, gt=0)
    min_confidence: float = Field(default=0.3, ge=0, le=1)


class Exports(Section):
    dataset: Dataset = "wild"
    formats: list[Literal["yolo", "deeplabcut", "sleap", "mmpose"]] = Field(
        default=["yolo", "deeplabcut", "sleap", "mmpose"], min_length=1
    )


class Weights(Section):
    folder: str | None = None
    pose: dict[Literal[Model3d, Model2d], str] = {}

    @field_validator("pose")
    @classmethod
    def _require_backbones(cls, weights: dict[str, str]) -> dict[str, str]:
        if "hourglass" in weights:
            raise ValueError("the hourglass has no backbone, and always starts from scratch")
        return weights


class Simulator(Section):
    dogs: int = Field(default=4, ge=1, le=1000)
    frames: int = Field(default=30, ge=2, le=300)
    width: int = Field(default=1280, ge=320, le=3840, multiple_of=32)
    handler: bool = True
    saturated: bool = False


STAGE_BACKENDS = {
    "inpaint": INPAINT_BACKENDS,
    "segment": SEGMENT_BACKENDS,
    "matte": MATTE_BACKENDS,
    "background": BACKGROUND_BACKENDS,
}


class Settings(Section):
    captures: str = SIMULATOR_CAPTURES
    results: str = Field(
        default="results", pattern=r"^[^{}]*$"
    )  # Snakemake reads braces as wildcards
    preset: Literal["light", "full", "paper"] = "light"
    device: Literal["auto", "cuda", "mps", "cpu"] = "auto"
    on_row_error: Literal["stop", "skip"] = "stop"
    markers: Markers = Markers()
    keypoints: Keypoints = Keypoints()
    calibration: Calibration = Calibration()
    align: Align = Align()
    frames: Frames = Frames()
    inpaint: Inpaint = Inpaint()
    segment: Segment = Segment()
    matte: Matte = Matte()
    background: Background = Background()
    wild: Wild = Wild()
    output: Output = Output()
    splits: Splits = Splits()
    pose: Pose = Pose()
    animal3d: Animal3d = Animal3d()
    finetune: Finetune = Finetune()
    kinematics: Kinematics = Kinematics()
    exports: Exports = Exports()
    weights: Weights = Weights()
    simulator: Simulator = Simulator()


def load_settings(config: Mapping[str, Any]) -> Settings:
    """Validate `config`, and fill what it leaves out from its preset and the back ends."""
    try:
        settings = Settings.model_validate(dict(config))
    except ValidationError as error:
        raise InputError("\n".join(map(_describe_error, error.errors()))) from None
    explicit = settings.model_dump(exclude_unset=True)
    if settings.background.photos:
        explicit["background"].setdefault("method", "photos")
    defaults = _PRESETS[settings.preset] | (
        _DEMO if settings.captures == SIMULATOR_CAPTURES else {}
    )
    merged = explicit | {name: values | explicit.get(name, {}) for name, values in defaults.items()}
    for stage, backends in STAGE_BACKENDS.items():
        section = merged.setdefault(stage, {})
        if model := backends[section.get("method", getattr(settings, stage).method)].default_model:
            section.setdefault("model", model)
    return Settings.model_validate(merged)


def flatten_settings(section: Section, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each setting's dotted key and its value."""
    for name, value in section:
        if isinstance(value, Section):
            yield from flatten_settings(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _describe_error(error: Mapping[str, Any]) -> str:
    key = ".".join(map(str, error["loc"]))
    hint = "Correct it in the config file or after --config."
    keys = [name for name, _ in flatten_settings(Settings())]
    if error["type"] == "extra_forbidden":
        suggestion = find_closest_match(key, [*keys, *Settings.model_fields], cutoff=0)
        if suggestion == key:
            suggestion = "{}: {{{}: ...}}".format(*key.split("."))
        return f'There is no setting "{key}". Did you mean "{suggestion}"? {hint}'
    cause = error["msg"].removeprefix("Input ").removeprefix("Value error, ")
    if error["type"] == "model_type":
        cause = "should hold settings, such as " + next(k for k in keys if k.startswith(f"{key}."))
    return f'The setting "{key}" is {error["input"]!r}: {cause}. {hint}'
