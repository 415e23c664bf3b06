"""SAM 2.1's encoder, with the same weights and outputs, restructured for ONNX Runtime on a CPU.

Tokens stay in one sequence, in Z order within tiles of 32 px. A 2 x 2 pooling cell is then four
consecutive tokens and an early attention window is a contiguous range, so no feature map is
transposed into windows and back. An `index_map` holds the sequence index of each grid cell.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rewild.models.torch_runtime import normalize_imagenet
from rewild.utils.arrays import IntArray

_TILE_PX = 32
_CELLS_PER_TILE = (8, 4, 2, 1)  # along the tile's side, in each Hiera stage
_TILES_PER_CHUNK = 64  # keeps the early layers' activations in the CPU cache


class ZOrderEncoder(nn.Module):
    def __init__(self, sam: Any, side_px: int) -> None:
        super().__init__()
        hiera, necks = sam.vision_encoder.backbone, sam.vision_encoder.neck.convs
        tile_counts = (side_px // _TILE_PX,) * 2
        self._index_maps = [_build_z_order(tile_counts, count) for count in _CELLS_PER_TILE]
        black_image = torch.zeros(1, side_px, side_px, 3)
        position_embedding = hiera._get_pos_embed(self._index_maps[0].shape)
        black_embedding = hiera.patch_embed(normalize_imagenet(black_image))
        self.start = (black_embedding + position_embedding).detach()
        self.embed = _fold_normalization(hiera.patch_embed.projection)
        blocks = [
            _ZOrderBlock(block, index in hiera.stage_ends)
            for index, block in enumerate(hiera.blocks)
        ]
        # Up to the third stage's first block, no attention window crosses a tile's border.
        early_count = hiera.stage_ends[1] + 2
        self.early = nn.ModuleList(blocks[:early_count])
        self.late = nn.ModuleList(blocks[early_count:])
        self.fine = _fuse_convolutions(necks[3], sam.mask_decoder.conv_s0)
        self.middle = _fuse_convolutions(necks[2], sam.mask_decoder.conv_s1)
        self.coarse, self.coarsest = necks[1], necks[0]
        self.no_memory = sam.no_memory_embedding.detach().reshape(-1, 1, 1)

    def forward(self, image: Tensor) -> list[Tensor]:
        """Return the fine, middle and coarse feature maps of a (side, side, 3) BGR uint8 image."""
        cells = self.embed(image[None].permute(0, 3, 1, 2).float()).permute(0, 2, 3, 1)
        cells, tile_side = cells + self.start, _CELLS_PER_TILE[0]
        tokens = _gather_tokens(cells.flatten(0, 2), self._index_maps[0].ravel().argsort())
        chunk_outputs = [
            _run_blocks(
                self.early, chunk, _build_z_order((1, len(chunk) // tile_side**2), tile_side)
            )
            for chunk in tokens.split(_TILES_PER_CHUNK * tile_side**2)
        ]
        *stage_outputs, tokens = map(torch.cat, zip(*chunk_outputs, strict=True))
        stage_outputs += _run_blocks(self.late, tokens, self._index_maps[2])[:-1]
        fine, middle, coarse, coarsest = (
            _gather_tokens(stage_tokens, index_map).permute(2, 0, 1)[None]
            for stage_tokens, index_map in zip(stage_outputs, self._index_maps, strict=True)
        )
        top_down = functional.interpolate(self.coarsest(coarsest), scale_factor=2)
        return [
            self.fine(fine),
            self.middle(middle),
            self.coarse(coarse) + top_down + self.no_memory,
        ]


class _ZOrderBlock(nn.Module):
    def __init__(self, block: Any, ends_stage: bool) -> None:
        super().__init__()
        self.block: Any = block
        self.ends_stage, qkv = ends_stage, block.attn.qkv
        self.thirds = nn.ModuleList(map(_create_linear, qkv.weight.chunk(3), qkv.bias.chunk(3)))

    def forward(self, tokens: Tensor, index_map: IntArray) -> tuple[Tensor, IntArray]:
        block, head_count = self.block, self.block.attn.num_attention_heads
        normalized = block.layer_norm1(tokens)
        key_windows = query_windows = _partition_windows(index_map, block.window_size)
        has_padding = len(tokens) in key_windows
        padded = functional.pad(normalized, (0, 0, 0, 1)) if has_padding else normalized
        query, key, value = (projection(padded) for projection in self.thirds)
        if block.query_stride:
            query, index_map = _pool_tokens(query[: len(tokens)]), index_map[::2, ::2] // 4
            tokens = _pool_tokens(block.proj(normalized))
            query_windows = _partition_windows(index_map, block.window_size // 2)
        # Padding tokens serve as keys and values, as in training, but need no output.
        query_counts = (query_windows < index_map.size).sum(axis=1)
        outputs, output_indices = [], []
        for query_count in np.unique(query_counts):
            query_indices = query_windows[query_counts == query_count, :query_count]
            key_indices = key_windows[query_counts == query_count]
            output, *_ = torch.onnx.ops.attention(
                _gather_tokens(query, query_indices),
                _gather_tokens(key, key_indices),
                _gather_tokens(value, key_indices),
                q_num_heads=head_count,
                kv_num_heads=head_count,
            )
            outputs.append(output.flatten(0, 1))
            output_indices.append(query_indices.ravel())
        attended = _gather_tokens(torch.cat(outputs), np.concatenate(output_indices).argsort())
        tokens = tokens + block.attn.proj(attended)
        return tokens + block.mlp(block.layer_norm2(tokens)), index_map


def _run_blocks(blocks: nn.ModuleList, tokens: Tensor, index_map: IntArray) -> list[Tensor]:
    """Return the tokens at the end of each stage, followed by those after the last block."""
    stage_outputs = []
    for block in blocks:
        tokens, index_map = block(tokens, index_map)
        if block.ends_stage:
            stage_outputs.append(tokens)
    return [*stage_outputs, tokens]


def _build_z_order(tile_counts: tuple[int, ...], cells_per_tile: int) -> IntArray:
    index_map = np.arange(np.prod(tile_counts)).reshape(tile_counts)
    while len(index_map) < tile_counts[0] * cells_per_tile:
        quadrants = np.tile([[0, 1], [2, 3]], index_map.shape)
        index_map = np.kron(4 * index_map, np.ones((2, 2), int)) + quadrants
    return index_map


def _partition_windows(index_map: IntArray, window_side: int) -> IntArray:
    """Return each window's token indices. `index_map.size` is the index of the padding token."""
    if not window_side:  # global attention
        return np.arange(index_map.size)[None]
    padding = [(0, -length % window_side) for length in index_map.shape]
    padded = np.pad(index_map, padding, constant_values=index_map.size)
    windows = padded.reshape(len(padded) // window_side, window_side, -1, window_side)
    return np.sort(windows.swapaxes(1, 2).reshape(-1, window_side**2))


def _gather_tokens(tokens: Tensor, indices: IntArray) -> Tensor:
    if not np.array_equal(indices.ravel(), np.arange(len(tokens))):
        tokens = tokens.index_select(0, torch.tensor(indices.ravel()))
    return tokens.reshape(*indices.shape, -1)


def _pool_tokens(tokens: Tensor) -> Tensor:
    return tokens.unflatten(0, (-1, 4)).amax(1)


def _fold_normalization(layer: Any) -> nn.Conv2d:
    """Return a convolution of raw BGR values: `layer`'s output minus that for a black image."""
    unit_colors, black = torch.eye(3)[:, None, None], torch.zeros(1, 1, 1, 3)
    jacobian = normalize_imagenet(unit_colors) - normalize_imagenet(black)
    folded = nn.Conv2d(
        3, layer.out_channels, layer.kernel_size, layer.stride, layer.padding, bias=False
    )
    folded.weight.data = torch.einsum("om...,im->oi...", layer.weight, jacobian[..., 0, 0])
    return folded


def _fuse_convolutions(first: Any, second: Any) -> nn.Conv2d:
    """Return the composition of two 1 x 1 convolutions."""
    fused = nn.Conv2d(first.in_channels, second.out_channels, 1)
    fused.weight.data = torch.einsum("om,mi...->oi...", second.weight[..., 0, 0], first.weight)
    fused.bias = nn.Parameter(second(first.bias[:, None, None]).flatten())
    return fused


def _create_linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], len(weight))
    layer.weight.data, layer.bias.data = weight.clone(), bias.clone()
    return layer
