"""The `stridewise` command."""

import inspect
import sys
from pathlib import Path

import numpy as np
import pytest

import stridewise as sw
from stridewise import dnnl
from stridewise._cli import main
from stridewise._cli.layer import LAYERS
from support.programs import python
from support.tensors import ENGINE, describe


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
        ("tune max_pool --src 1x1x2x2 --kernel 2 --layout ncw -o kept", "--layout"),
        ("tune max_pool --src 1x1x2x2 --kernel 2:3 -o kept", "kernel"),
        ("tune resize --src 1x3x9x9 --size 3 --std 0 -o kept", "std: got"),
        ("tune -o kept", "either a layer"),
        ("tune -o kept --threads 0 -- true", "thread count"),
        ("tune -o . -- true", "is a folder"),
        ("tune -o kept -- ./absent", "No such file"),
        ("tune -o kept -- true", "gave stridewise no problem"),
        ("tune -o kept -- false", "left as it was"),
        ("tune -o kept --kernel 3 -- true", "--kernel: does not apply"),
    ],
)
def test_a_mistake_is_explained_and_loses_nothing(tmp_path, line, message):
    (tmp_path / "kept").write_text("precious")
    done = command(line, tmp_path)
    assert done.returncode != 0 and message in done.stderr and "Traceback" not in done.stderr
    assert (tmp_path / "kept").read_text() == "precious"


PICTURE, SIGNAL = np.zeros((1, 20, 30, 4), np.uint8), np.zeros((2, 6, 50), np.float32)
ON_PICTURE, ON_SIGNAL = "--src 1x4x20x30 --dtype u8", "--src 2x6x50 --layout channels_first"
HALVES = np.full((6, 3, 5), 0.5)


@pytest.mark.parametrize(
    ("flags", "call"),
    [
        (
            f"resize {ON_PICTURE} --size 9x8 --box 1:15.5x2:30 --alpha --mean 1,2,3,4 --std 2 "
            "--out-layout nchw",
            lambda: sw.resize(
                PICTURE,
                (9, 8),
                box=[(1, 15.5), (2, 30)],
                alpha=True,
                mean=[1, 2, 3, 4],
                std=2,
                layout="nhwc",
                out_layout="nchw",
            ),
        ),
        (
            f"resize {ON_SIGNAL} --scale 1.3 --method cubic --cubic-a -0.5 --edge renormalize "
            "--out-dtype f16",
            lambda: sw.resize(
                SIGNAL, scale=[1.3], method="cubic", cubic_a=-0.5, edge="renormalize", dtype="f2"
            ),
        ),
        (
            f"conv {ON_SIGNAL} --channels 6 --groups 2 --kernel 5 --padding 1:3 --padding-mode reflect "
            "--bias --residual --activation clip,0,6 --algorithm direct",
            lambda: sw.Conv(
                HALVES,
                np.ones(6),
                1,
                [(1, 3)],
                1,
                2,
                padding_mode="reflect",
                activation=("clip", 0, 6),
                algorithm="direct",
            )(SIGNAL, SIGNAL),
        ),
        (
            f"conv_transpose {ON_SIGNAL} --channels 3 --kernel 5 --stride 2 --output-padding 1",
            lambda: sw.conv_transpose(SIGNAL, HALVES.astype("f4"), None, 2, 0, 1),
        ),
        (
            f"avg_pool {ON_PICTURE} --kernel 3 --padding same --no-count-include-pad --ceil-mode",
            lambda: sw.avg_pool(
                PICTURE, 3, None, "same", count_include_pad=False, ceil_mode=True, layout="nhwc"
            ),
        ),
        (
            f"min_pool {ON_SIGNAL} --kernel 4 --return-indices",
            lambda: sw.min_pool(SIGNAL, [4], return_indices=True),
        ),
        (f"adaptive_avg_pool {ON_SIGNAL} --size 7", lambda: sw.adaptive_avg_pool(SIGNAL, [7])),
        (
            f"gaussian_blur {ON_PICTURE} --sigma 1x2 --radius 3",
            lambda: sw.gaussian_blur(PICTURE, (1, 2), radius=3, layout="nhwc"),
        ),
        (
            f"separable_conv {ON_PICTURE} --kernels x1,2,1",
            lambda: sw.separable_conv(PICTURE, [None, [1, 2, 1]], layout="nhwc"),
        ),
    ],
    ids=lambda each: each.split()[0] if isinstance(each, str) else "",
)
@pytest.mark.usefixtures("no_plans")
def test_a_layers_blob_serves_the_call_with_those_arguments(tmp_path, flags, call):
    assert main(["tune", *flags.split(), "--seconds", "0.01", "-o", str(tmp_path / "blob")]) == 0
    sw.load_plans(tmp_path / "blob")
    with sw.tuning(0) as tuned:
        call()
    assert not tuned.plans


def test_the_first_releases_flags_may_be_shortened_as_before(tmp_path):
    done = command("tune max_pool --sr 1x1x6x6 --ker 3 --pad=1 --sec 0.01 --out blob", tmp_path)
    assert done.returncode == 0 and "padding_r: [0, 1, 1]" in command("blob blob", tmp_path).stdout, (
        done.stderr
    )


def test_a_full_disk_leaves_the_old_blob(tmp_path):
    (tmp_path / "kept").write_text("precious")
    line = [
        "tune",
        "max_pool",
        "--src",
        "1x1x6x6",
        "--kernel",
        "2",
        "--dtype",
        "s64",
        "--seconds",
        "0.01",
        "-o",
        "kept",
    ]
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    done = python("-c", f"from stridewise._cli import main; {limit}; main({line})", cwd=tmp_path)
    assert "too large" in done.stderr and [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_a_process_that_outlives_the_command_still_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("STRIDEWISE_TUNE", "0.01")
    monkeypatch.setenv("STRIDEWISE_TUNE_FOLDER", str(tmp_path / "gone"))
    done = python("-c", "import stridewise as sw; print(sw.max_pool([[[1.0, 2]]], [2]))")
    assert done.stdout == "[[[2.]]]\n", done.stderr


def test_each_argument_of_a_function_has_a_flag():
    text = command("tune --help").stdout
    names = {name for layer in LAYERS for name in inspect.signature(getattr(sw, layer)).parameters}
    assert {name for name in names if f"--{name.replace('_', '-')}" not in text} == {"x", "weight"}


@pytest.mark.parametrize(
    ("name", "weights"), [("f32", "f32"), ("bf16", "bf16"), ("f64", "f64"), ("u8", "s8")]
)
@pytest.mark.usefixtures("no_plans")
def test_a_convolutions_blob_fits_the_descriptor_that_the_classes_make(tmp_path, name, weights):
    flags = (
        f"tune conv --src 1x8x9x9 --channels 8 --kernel 3 --padding 1 --bias --dtype {name} --seconds 0.01"
    )
    assert main([*flags.split(), "-o", str(tmp_path / "blob")]) == 0
    data, layer = describe([1, 8, 9, 9], name, "channels_last"), describe([8, 8, 3, 3], weights, "any")
    start = ENGINE, dnnl.prop_kind.forward_inference, dnnl.algorithm.convolution_auto
    bias = dnnl.memory.desc([8], dnnl.memory.data_type.f32, [1])
    pd = dnnl.convolution_forward.primitive_desc(*start, data, layer, bias, data, *[[1, 1]] * 3)
    assert dnnl.convolution_forward(pd, (tmp_path / "blob").read_bytes()).plan_origin == "restored"


APPLICATION = """
import os, numpy as np, stridewise as sw
x = np.zeros((1, 8, 40, 40), np.float32)
sw.max_pool(x, 3)
if os.fork() == 0:
    sw.resize(x, 25)
    os._exit(0)
os.wait()
os._exit(int(os.environ.get("STATUS", 0)))
"""


@pytest.mark.parametrize("status", [0, 3])
def test_a_programs_plans_are_collected_from_all_its_processes(tmp_path, monkeypatch, status):
    monkeypatch.setenv("STATUS", str(status))
    (tmp_path / "app.py").write_text(APPLICATION)
    done = command(f"tune --output app.plans --seconds 0.05 -- {sys.executable} app.py", tmp_path)
    assert done.returncode == status and "tuned 2 problems" in done.stdout, done.stderr
    pooling, resizing, summary = command("blob app.plans", tmp_path).stdout.splitlines()
    assert pooling.startswith("pooling_forward 1x8x40x40 -> 1x8x13x13") and "25x25" in resizing
    assert summary in done.stdout
    assert {path.name for path in tmp_path.iterdir()} == {"app.py", "app.plans"}
