"""Turns the fine-tuned encoder into the ONNX file that is served."""

import warnings
from pathlib import Path

import torch
from onnxruntime.quantization import quantize_dynamic

from .encoder import Encoder

INPUTS = ["ids", "segments", "mask"]


def export(encoder: Encoder, file: Path) -> None:
    """Write the encoder at full precision, for batches of any size and length."""
    ids, segments, mask = (torch.ones(2, 8, dtype=torch.int64) for _ in INPUTS)
    mask[0, 4:] = 0  # With no padding in the example, the trace would leave masking out.
    # The tracing exporter takes a few seconds and needs no further package. It warns that it is
    # the older one, and about branches that are the same for every batch.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            encoder.eval(),
            (ids, segments, mask),
            file,
            input_names=INPUTS,
            output_names=["logits", "attention"],
            dynamic_axes={name: {0: "sentences", 1: "tokens"} for name in INPUTS},
            dynamo=False,
        )


def quantise(source: Path, target: Path) -> None:
    """Write a copy whose weight matrices are 8-bit integers."""
    # A scale for each channel, and seven bits of the eight: the full range overflows on AVX2.
    quantize_dynamic(
        source, target, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
    )
