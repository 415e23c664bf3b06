"""Converts SAM 2.1 to ONNX with an int8 encoder, which is several times faster on a CPU.

A conversion is cached under the code hash of this module and its transitive imports. Import only
the network definitions here: an edit of any imported module makes every user convert again.
"""

from pathlib import Path

import onnx
import torch

from rewild.models.onnx_session import import_onnxruntime
from rewild.stages.segment.sam2_networks import Sam2Decoder, load_sam2_model
from rewild.stages.segment.sam2_z_order import ZOrderEncoder

_OPSET = 23  # the first with the Attention operator


@torch.no_grad()
def export_sam2(checkpoint: Path, side_px: int, output_directory: Path) -> None:
    """Write encoder.onnx and decoder.onnx for square inputs of `side_px`."""
    sam = load_sam2_model(checkpoint, side_px)
    image = torch.zeros(side_px, side_px, 3, dtype=torch.uint8)
    encoder = ZOrderEncoder(sam, side_px).eval()
    _export_encoder(encoder, image, output_directory / "encoder.onnx")
    _export_decoder(Sam2Decoder(sam).eval(), encoder(image), output_directory / "decoder.onnx")


def _export_encoder(encoder: ZOrderEncoder, image: torch.Tensor, output_path: Path) -> None:
    program = torch.onnx.export(
        encoder, (image,), input_names=["picture"], opset_version=_OPSET, verbose=False
    )
    assert program is not None
    model = program.model_proto
    del model.graph.value_info[:]  # the exporter's shapes are invalid after quantization
    quantization = import_onnxruntime("quantization")
    quantization.quantize_dynamic(model, output_path, ["MatMul"], per_channel=True)
    _copy_shared_weights(output_path)


def _export_decoder(decoder: Sam2Decoder, features: list[torch.Tensor], output_path: Path) -> None:
    mask_prompt = torch.zeros(features[0].shape[-2:])  # masks have the finest features' resolution
    point_count = torch.export.Dim("count", min=1, max=64)
    torch.onnx.export(
        decoder,
        (*features, mask_prompt, torch.zeros(5, 2), torch.ones(5, dtype=torch.int64)),
        output_path,
        dynamic_shapes=(None, None, None, None, {0: point_count}, {0: point_count}),
        verbose=False,
    )


def _copy_shared_weights(model_path: Path) -> None:
    """Rewrite the model so that each node has its own int8 weights and zero points.

    `session.x64quantprecision` converts them to uint8 once per node, and fails on shared ones.
    """
    model = onnx.load(model_path)
    graph, used_names = model.graph, set()
    weights = {
        tensor.name: tensor
        for tensor in graph.initializer
        if tensor.data_type == onnx.TensorProto.INT8
    }
    for node_index, node in enumerate(graph.node):
        for input_index, name in enumerate(node.input):
            if name in weights and name in used_names:
                duplicate = graph.initializer.add()
                duplicate.CopyFrom(weights[name])
                duplicate.name = node.input[input_index] = f"{name}_node_{node_index}"
            used_names.add(name)
    onnx.save(model, model_path)
