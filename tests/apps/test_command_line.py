"""The `stridewise` command."""

from pathlib import Path

import pytest

import stridewise as sw
from stridewise import dnnl
from support.programs import python
from support.tensors import ENGINE


def command(line, folder=None):
    return python("-m", "stridewise", *line.split(), cwd=folder)


def test_info():
    facts = dict(line.split(": ") for line in command("info").stdout.splitlines())
    assert (
        facts["ISA"].startswith(sw.isa()) and int(facts["threads"]) == sw.get_num_threads() and facts["CPU"]
    )
    assert Path(facts["CMake directory"], "stridewise-config.cmake").exists()


@pytest.mark.parametrize(
    ("layer", "kind", "sizes"),
    [
        (
            "conv --src 1x16x20x20 --channels 32 --kernel 3 --padding 1 --bias --activation relu --layouts",
            "convolution",
            [1, 32, 20, 20],
        ),
        (
            "conv --src 2,8,50 --channels 8 --groups 8 --kernel 5 --stride 2 --dtype u8 --threads 1",
            "convolution",
            [2, 8, 23],
        ),
        ("max_pool --src 1x8x20x21 --kernel 2x3 --layout nchw", "pooling", [1, 8, 10, 7]),
        (
            "resize --src 1x3x90x90 --size 20x30 --method cubic --antialias --dtype u8",
            "resampling",
            [1, 3, 20, 30],
        ),
    ],
)
def test_tune_writes_a_blob_that_blob_explains(tmp_path, layer, kind, sizes):
    done = command(f"tune {layer} --seconds 0.1 -o layer.blob", tmp_path)
    assert done.returncode == 0 and "gain: " in done.stdout, done.stderr
    pd = dnnl.primitive.from_cache_blob(ENGINE, (tmp_path / "layer.blob").read_bytes()).get_primitive_desc()
    assert pd.dst_desc().get_dims() == sizes
    explained = command("blob layer.blob", tmp_path).stdout
    assert f"{kind}_forward" in explained and pd.impl_info_str() in explained and pd.describe() in explained


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "COMMAND"),
        ("blob absent", "No such file"),
        ("blob kept", "cache_blob"),
        ("tune conv --src 1x8x9x9 --kernel 3 -o kept", "--channels: is missing"),
        ("tune resize --src 1x8x9x9 --size 3 --kernel 3 -o kept", "--kernel: does not apply"),
        ("tune max_pool --src 9x9 --kernel 3 -o kept", "--src"),
        ("tune max_pool --src 1x1x2x2 --kernel 3 -o kept", "no window fits"),
        ("tune max_pool --src 1x1x2x2 --kernel two -o kept", "--kernel"),
        ("tune max_pool --src 1x1x2x2 --kernel 2 --seconds nan -o kept", "--seconds"),
        ("tune max_pool --src 1x1x2x2 --kernel 2 -o absent/x", "no folder"),
    ],
)
def test_a_mistake_is_explained_and_loses_nothing(tmp_path, line, message):
    (tmp_path / "kept").write_text("precious")
    done = command(line, tmp_path)
    assert done.returncode != 0 and message in done.stderr and "Traceback" not in done.stderr
    assert (tmp_path / "kept").read_text() == "precious"
