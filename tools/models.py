"""The models that the tests and the benchmark run whole: where each is, and its usual input."""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from tools import corpus
from tools.environments import BUILD, PADDLE_PYTHON, ROOT
from tools.model_inputs import (
    Features,
    Integers,
    LodTokens,
    Noise,
    Scene,
    SentencePairs,
    Source,
    TokensAndLengths,
)

# The major version of the Paddle that exports each format, and the file that it writes.
EXPORTS = {"pdmodel": (2, "inference.pdmodel"), "pir": (3, "inference.json")}

PAGE = Noise(1, 736, 960)
SMALL_PAGE = Noise(1, 480, 640)
LINES = Noise(6, 48, 320)
OLD_LINES = Noise(6, 32, 320)
WORDS = Noise(6, 48, 192)
PICTURE = Noise(1, 224, 224)
SENTENCES = (23, 41, 8, 30, 17, 56, 12, 35)
CLICKS = LodTokens(10000, (1, 3, 1, 2) * 8, inputs=408)

CORPUS: dict[str, Source] = {
    "blazeface": Scene(SMALL_PAGE),
    "blazeface-fluid": SMALL_PAGE,
    "ctr-dnn-slots-fluid": CLICKS,
    "deeplabv3p-fluid": Noise(1, 257, 257),
    "face-landmark-fluid": Noise(1, 60, 60, channels=1),
    "fit-a-line-fluid": Features(32, 13),
    "lac-bigru-crf": TokensAndLengths(58224, SENTENCES),
    "lac-seg-fluid": LodTokens(8224, SENTENCES),
    "mnasnet-x2paddle-fluid": PICTURE,
    "mobilefacenet": Noise(1, 112, 112),
    "mobilenetv1-fluid": PICTURE,
    "mobilenetv1-mkldnn-fused": PICTURE,
    "mobilenetv2": PICTURE,
    "mobilenetv3-small-fluid": PICTURE,
    "mtcnn-onet": Noise(8, 48, 48),
    "mtcnn-pnet": Noise(1, 288, 384),
    "picodet-layout": Noise(1, 800, 608),
    "picodet-mainbody-cond": Scene(Noise(1, 640, 640)),
    "pir-ifelse": Integers((1, 2)),
    "pphumanseg-v2-lite": Noise(1, 144, 256),
    "pplcnet-doc-ori-pir": PICTURE,
    "pplcnet-text-orientation": PICTURE,
    "pplcnet-textline-ori-pir": Noise(6, 80, 160),
    "ppocrv1-det-fluid": PAGE,
    "ppocrv2-cls": WORDS,
    "ppocrv2-cls-reexport": WORDS,
    "ppocrv2-cls-slim": WORDS,
    "ppocrv2-mobile-det": PAGE,
    "ppocrv2-mobile-rec-en": OLD_LINES,
    "ppocrv2-server-det": SMALL_PAGE,
    "ppocrv2-server-rec": OLD_LINES,
    "ppocrv3-det": PAGE,
    "ppocrv3-det-slim": PAGE,
    "ppocrv3-rec": LINES,
    "ppocrv3-rec-slim": LINES,
    "ppocrv4-mobile-det": PAGE,
    "ppocrv4-mobile-rec": LINES,
    "ppocrv4-server-det": SMALL_PAGE,
    "ppocrv4-server-rec": LINES,
    "ppocrv5-mobile-det": PAGE,
    "ppocrv5-mobile-rec": LINES,
    "ppocrv5-server-det": SMALL_PAGE,
    "ppocrv5-server-rec": LINES,
    "resnet-cifar-fluid": Noise(8, 32, 32),
    "resnet50": PICTURE,
    "resnet50-quant-fluid": PICTURE,
    "rumor-lstm-fluid": LodTokens(4410, SENTENCES),
    "se-resnext50-fluid": PICTURE,
    "shufflenetv2-fluid": PICTURE,
    "slanet-table": Noise(1, 488, 488),
    "slanet-table-pir": Noise(1, 488, 488),
}
QUANTIZED = ("ppocrv2-cls-slim", "ppocrv3-det-slim", "ppocrv3-rec-slim", "resnet50-quant-fluid")

TRANSFORMERS: dict[str, Source] = {
    f"{network}-{file_format}": source
    for network, source in {"bert-base": SentencePairs(30522, (128,)), "vit-base": PICTURE}.items()
    for file_format in EXPORTS
}

USUAL_INPUTS = CORPUS | TRANSFORMERS


def made_once(folder: Path, make: Callable[[Path], object]) -> Path:
    """The folder appears whole or not at all."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            make(ready := Path(scratch, folder.name))
            ready.rename(folder)
    return folder


def export_transformer(name: str, folder: Path) -> Path:
    """Has Paddle write a network of export_transformer.py, named as "bert-base-pir", unless it is there."""
    network, _, file_format = name.rpartition("-")
    major, file = EXPORTS[file_format]
    command = (PADDLE_PYTHON[major], "-m", "tools.export_transformer", network)
    return made_once(folder, lambda new: subprocess.run((*command, new), cwd=ROOT, check=True)) / file


def program_file(name: str) -> Path:
    """The model is unpacked or made under build/ on first use."""
    folder = BUILD / "models" / name
    if name in TRANSFORMERS:
        return export_transformer(name, folder)
    program = corpus.unpack(name)
    if USUAL_INPUTS[name] is not CLICKS:
        return program
    from tools.sparse_tables import write_with_tables  # It needs Sampan, which the peers' environments lack.

    return made_once(folder, lambda new: write_with_tables(program, new, CLICKS.vocabulary)) / "__model__"
