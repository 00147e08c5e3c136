import pytest

from tools.check_layers import violations


@pytest.mark.parametrize(
    ("file", "header", "complaint"),
    [
        ("src/sampan/ops/a.cc", '"sampan/base/error.h"', None),
        ("src/sampan/backends/cpu/simd/a.cc", "<hwy/highway.h>", None),
        ("python/bindings/a.cc", "<nanobind/nanobind.h>", None),
        ("src/sampan/base/a.h", '"sampan/ir/graph.h"', "base may include only base"),
        ("src/sampan/base/a.h", '"../ir/graph.h"', "sampan/LAYER/FILE"),
        ("src/sampan/backends/cpu/a.cc", '"sampan/backends/reference/a.h"', "backends/cpu may include only"),
        ("src/sampan/runtime/a.cc", "<hwy/highway.h>", "only backends/cpu may include hwy"),
        ("src/sampan/api/a.cc", "<nanobind/nanobind.h>", "only bindings may include nanobind"),
        ("src/sampan/other/a.cc", "<vector>", "in none of the layers"),
    ],
)
def test_the_layer_check(tmp_path, file, header, complaint):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"#include {header}\n")
    found = list(violations(tmp_path))
    if complaint is None:
        assert not found
    else:
        assert len(found) == 1
        assert found[0].startswith(file)
        assert complaint in found[0]
