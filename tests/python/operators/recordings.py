"""Where a family's programs, weights and Paddle's results lie, in a folder and in the committed archive."""

import atexit
import functools
import hashlib
import io
import json
import re
import shutil
import tarfile
import tempfile
from pathlib import Path

import numpy as np

TABLES = Path(__file__).parent
ARCHIVES = TABLES.parent / "fixtures" / "operators"


def table_digest(family):
    """Changes with the table's code, but not with its comments or spacing."""
    code = re.sub(r"#.*|\s", "", (TABLES / f"{family}.py").read_text())
    return hashlib.sha256(code.encode()).hexdigest()


def lods_of(results):
    """The offsets of those that have a LoD, by position."""
    tensors = {str(index): each for index, each in enumerate(results) if hasattr(each, "lod")}
    return {index: tensor.lod() for index, tensor in tensors.items() if tensor.lod()}


class Recording:
    """A folder with ROW/FORMAT/VARIANT.{pdmodel or json, pdiparams, results, lods}, and a digest."""

    def __init__(self, family, folder):
        self.family = family
        self.folder = Path(folder)
        self.digest = self.folder / "digest"

    def program(self, row, file_format, variant):
        return self.folder / row.name / file_format / f"{variant.name}.{file_format}"

    def write_results(self, row, file_format, variant, runs):
        """`runs` holds arrays or LoDTensors."""
        path = self.program(row, file_format, variant)
        with path.with_suffix(".results").open("wb") as file:
            for results in runs:
                for result in results:
                    np.save(file, np.array(result))
        lods = [lods_of(results) for results in runs]
        if any(lods):
            path.with_suffix(".lods").write_text(json.dumps(lods))

    def lods(self, row, file_format, variant):
        """For each run, `lods_of` Paddle's outputs."""
        path = self.program(row, file_format, variant).with_suffix(".lods")
        return json.loads(path.read_text()) if path.exists() else [{} for _ in variant.runs]

    def results(self, row, file_format, variant):
        """For each run, Paddle's outputs and then its gradients, if any."""
        content = self.program(row, file_format, variant).with_suffix(".results").read_bytes()
        stream, arrays = io.BytesIO(content), []
        while stream.tell() < len(content):
            arrays.append(np.load(stream))
        count = len(arrays) // len(variant.runs)
        return [arrays[start : start + count] for start in range(0, len(arrays), count)]

    def pack(self):
        """One solid archive, so that what the two formats share is stored once. It holds no dates."""
        with tarfile.open(ARCHIVES / f"{self.family}.tar.xz", "w:xz") as archive:
            for path in sorted(path for path in self.folder.rglob("*") if path.is_file()):
                member = tarfile.TarInfo(path.relative_to(self.folder).as_posix())
                member.size = path.stat().st_size
                archive.addfile(member, io.BytesIO(path.read_bytes()))


@functools.cache
def unpacked(family):
    """The committed recording, in a folder that lasts as long as the process."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    with tarfile.open(ARCHIVES / f"{family}.tar.xz") as archive:
        for member in archive:
            path = folder / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    return Recording(family, folder)
