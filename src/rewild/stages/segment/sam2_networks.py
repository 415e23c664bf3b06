"""SAM 2.1's image encoder and mask decoder as torch modules.

`sam2_export` imports this module, so it must not import the rest of the stage.
"""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import Sam2Config, Sam2Model

from rewild.models.torch_runtime import load_pretrained_strict, normalize_imagenet, wrap_load_errors

_FEATURE_STRIDES_PX = (4, 8, 16)


class Sam2Encoder(nn.Module):
    def __init__(self, sam: Sam2Model) -> None:
        super().__init__()
        self.sam = sam

    def forward(self, image: Tensor) -> list[Tensor]:
        """Return the fine, middle and coarse feature maps of a (side, side, 3) BGR uint8 image."""
        return self.sam.get_image_embeddings(normalize_imagenet(image[None]))


class Sam2Decoder(nn.Module):
    def __init__(self, sam: Sam2Model) -> None:
        super().__init__()
        self.sam = sam
        # Return all four masks: marker coverage selects better than SAM's stability score.
        sam.mask_decoder._dynamic_multimask_via_stability = lambda masks, scores: (masks, scores)

    def forward(
        self,
        fine: Tensor,
        middle: Tensor,
        coarse: Tensor,
        hint: Tensor,
        points: Tensor,
        labels: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Return mask logits (4, side / 4, side / 4) and their predicted IoU (4,).

        `hint` is the mask prompt: the logits of a previous prediction, or zeros for none.
        """
        prompt_encoder = self.sam.prompt_encoder
        point_embeddings, mask_embeddings = prompt_encoder(
            points[None, None], labels[None, None], None, hint[None, None]
        )
        no_mask_embedding = prompt_encoder.no_mask_embed.weight.reshape(1, -1, 1, 1)
        mask_logits, scores, *_ = self.sam.mask_decoder(
            image_embeddings=coarse,
            image_positional_embeddings=self.sam.get_image_wide_positional_embeddings(),
            sparse_prompt_embeddings=point_embeddings,
            dense_prompt_embeddings=torch.where(hint.any(), mask_embeddings, no_mask_embedding),
            multimask_output=False,
            high_resolution_features=[fine, middle],
        )
        return mask_logits[0, 0], scores[0, 0]


def load_sam2_model(checkpoint: Path, side_px: int) -> Sam2Model:
    """Load the transformers directory `checkpoint` for square inputs of `side_px`."""
    with wrap_load_errors(
        checkpoint, "segment.model", "a SAM 2.1 model, such as facebook/sam2.1-hiera-tiny"
    ):
        config = Sam2Config.from_pretrained(checkpoint)
        config.prompt_encoder_config.image_size = side_px
        config.vision_config.backbone_feature_sizes = [
            [side_px // stride_px] * 2 for stride_px in _FEATURE_STRIDES_PX
        ]
        return load_pretrained_strict(Sam2Model, checkpoint, config=config)
