"""The optimized 8-bit copy of an ONNX file, which each machine makes once."""

from pathlib import Path

from corpusmill.errors import UserError
from corpusmill.store import models

_VERSION = 3


def _write_quantized(location: str, output: Path) -> None:
    try:
        import onnx
        from google.protobuf.message import DecodeError

        from corpusmill.text.attention_mask import add_masks
        from corpusmill.text.first_token import skip_unread_tokens
        from corpusmill.text.quantization import quantize
    except ImportError:
        raise UserError("Quantizing a model needs airflow-provider-corpusmill[onnx] where Ray runs") from None
    try:
        model = onnx.load_from_string(models.read(location))
    except DecodeError:
        raise UserError(f"{location} is not an ONNX model") from None
    add_masks(model.graph)
    skip_unread_tokens(model.graph)
    quantize(model)
    onnx.save(model, output)


def quantized(location: str) -> str:
    path = models.derived_path(["quantize", _VERSION, models.checksum(location)], "model.onnx")
    return models.make_once(path, lambda draft: _write_quantized(location, draft))
