"""The back end `sam`: SAM from a `.pth` file (segment-anything) or a directory (transformers)."""

from pathlib import Path

import cv2
import torch

from rewild.models.manifest import ModelManifest
from rewild.models.torch_runtime import (
    enable_inference_mode,
    load_pretrained_strict,
    select_device,
    wrap_load_errors,
)
from rewild.stages.segment.sam_prompts import MaskPrompt, SamPredictor
from rewild.stages.segment.settings import SegmentParameters
from rewild.utils.arrays import FloatArray, Image

_VARIANT_BY_WIDTH = {768: "vit_b", 1024: "vit_l", 1280: "vit_h"}


def load_sam_predictor(model: Path, device_name: str) -> SamPredictor:
    device = select_device(device_name)
    with wrap_load_errors(
        model, "segment.model", "a SAM model, such as facebook/sam-vit-base, or its .pth"
    ):
        if model.is_dir():
            return _TransformersPredictor(model, device)
        return _SegmentAnythingPredictor(model, device)


class _SegmentAnythingPredictor:
    uses_full_frame = True

    def __init__(self, path: Path, device: torch.device) -> None:
        from segment_anything import SamPredictor, sam_model_registry

        weights = torch.load(path, map_location="cpu", weights_only=True)
        embedding_width = weights["image_encoder.pos_embed"].shape[-1]
        sam = sam_model_registry[_VARIANT_BY_WIDTH[embedding_width]]()
        sam.load_state_dict(weights)
        self._predictor, self._device = SamPredictor(sam.to(device)), device

    def set_image(self, image: Image) -> None:
        with enable_inference_mode(self._device):
            self._predictor.set_image(cv2.cvtColor(image, cv2.COLOR_BGR2RGB))
        self._predictor.features = self._predictor.features.float()

    def predict_masks(
        self, points_px: FloatArray, mask_prompt: MaskPrompt | None
    ) -> tuple[FloatArray, FloatArray]:
        corners = mask_prompt.box_corners if mask_prompt else None
        with torch.inference_mode():
            mask_logits, scores, _ = self._predictor.predict(
                points_px, [1] * len(points_px), corners, multimask_output=True, return_logits=True
            )
        return mask_logits, scores


class _TransformersPredictor:
    uses_full_frame = True

    def __init__(self, directory: Path, device: torch.device) -> None:
        from transformers import SamImageProcessor, SamModel

        self._sam, self._device = load_pretrained_strict(SamModel, directory).to(device), device
        self._processor = SamImageProcessor.from_pretrained(directory)

    def set_image(self, image: Image) -> None:
        rgb = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
        inputs = self._processor(rgb, input_data_format="channels_last", return_tensors="pt")
        self._original_size = inputs["original_sizes"]
        self._input_size = inputs["reshaped_input_sizes"]
        with enable_inference_mode(self._device):
            pixels = inputs["pixel_values"].to(self._device)
            self._features = self._sam.get_image_embeddings(pixels).float()

    def predict_masks(
        self, points_px: FloatArray, mask_prompt: MaskPrompt | None
    ) -> tuple[FloatArray, FloatArray]:
        def scale_to_input(coordinates_px: FloatArray) -> torch.Tensor:
            scale = (self._input_size / self._original_size).flip(1)
            return (torch.tensor(coordinates_px) * scale).float().to(self._device)

        box = scale_to_input(mask_prompt.box_corners).reshape(1, 1, 4) if mask_prompt else None
        with torch.inference_mode():
            outputs = self._sam(
                image_embeddings=self._features,
                input_points=scale_to_input(points_px)[None, None],
                input_boxes=box,
                multimask_output=True,
            )
            # This removes the padding of SAM's square input.
            masks = self._processor.post_process_masks(
                outputs.pred_masks, self._original_size, self._input_size, binarize=False
            )
        return masks[0][0].cpu().numpy(), outputs.iou_scores[0, 0].cpu().numpy()


def load_sam_backend(
    parameters: SegmentParameters, models: ModelManifest, device: str
) -> SamPredictor:
    return load_sam_predictor(models.get_path("segment.model"), device)
