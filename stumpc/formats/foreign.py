"""Files that users take for models of stumpc's, and what to tell them."""

import re

_LOAD_IT = "which stumpc never opens, since it can run code; load it yourself, then stumpc.write it"
_NO_NETWORKS = "stumpc runs trees and cascades, not neural networks"
_ONNX = (
    "this is an ONNX model, which stumpc does not read; if it holds trees, save them in the "
    "format of the library that trained them, or stumpc.write the estimator"
)
# How a file begins, how its name ends, and what it is.
_KINDS = (
    (rb"binf", "", "this is XGBoost's old binary format; save the model as .json or .ubj"),
    (rb"\x7fELF", "", "this is a built library, not a model; `detect` and stumpc.load take it"),
    (rb"\x08.[\x12\x1a\x22\x28\x3a]", ".onnx .ort", _ONNX),
    (rb"....TFL3", ".tflite", f"this is a TensorFlow Lite model; {_NO_NETWORKS}"),
    (rb"\x89HDF", ".h5 .hdf5 .keras", f"this is an HDF5 or Keras file; {_NO_NETWORKS}"),
    (rb"PK.{,200}data\.pkl", ".pt .pth .ckpt", f"this is a PyTorch file; {_NO_NETWORKS}"),
    (
        rb"GGUF",
        ".pb .safetensors .caffemodel .weights .mlmodel .engine",
        f"this holds a network's weights; {_NO_NETWORKS}",
    ),
    (rb"\x80[\x02-\x05]", ".pkl .pickle .joblib .sav", f"this is a pickle, {_LOAD_IT}"),
    (rb"PK\x03\x04", "", "this is a zip archive; unpack the model from it"),
    (rb"\xff\xfe|\xfe\xff", "", "this is UTF-16 text; save the model in UTF-8"),
    (rb"\xff\xd8\xff|\x89PNG", "", "this is an image; name the model first"),
    (rb"version https://git-lfs", "", "this is a Git LFS pointer; `git lfs pull` gets the model"),
)


def complaint(content: bytes, suffix: str) -> str:
    """For a file that no reader takes. Its name tells most, since many kinds share a container."""
    for _, suffixes, said in _KINDS:
        if suffix.lower() in suffixes.split():
            return said
    for start, _, said in _KINDS:
        if re.match(start, content, re.DOTALL):
            return said
    return "this is not a model file from stumpc, OpenCV, XGBoost, LightGBM or CatBoost"
