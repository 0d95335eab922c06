"""The C API has oneDNN 2.x's ABI, and its mkldnn_ twin does the same."""

import re
from pathlib import Path

import numpy as np
import pytest

from stridewise.capi import ffi, lib
from support.programs import INCLUDE, STRICT, call, linking, output_of

PROGRAM = Path(__file__).with_name("program.c")
OURS = f"-I{INCLUDE}/compat/v2"
VERSION = Path("/usr/include/oneapi/dnnl/dnnl_version.h")
needs_onednn = pytest.mark.skipif(
    not VERSION.exists() or "DNNL_VERSION_MAJOR 2" not in VERSION.read_text(),
    reason="oneDNN 2.x is not installed (Debian 12's libdnnl-dev)",
)


def results(folder, *arguments):
    """The library's name for itself, and the program's lines."""
    output_of("cc", "-std=c99", *STRICT, *arguments, "-o", folder / "program")
    done = call(folder / "program")
    assert done.returncode == 0, done.stderr
    return done.stderr.strip(), [line.split(":") for line in done.stdout.splitlines()]


def assert_alike(ours, theirs):
    assert [name for name, _ in ours] == [name for name, _ in theirs] and len(ours) > 150
    for (name, a), (_, b) in zip(ours, theirs, strict=True):
        # Everything else is a sum of small integers.
        rounds = (
            name.startswith(("resampling,", "resampling backward", "pooling backward", "eltwise"))
            or "pooling," in name
        )
        tolerance = 1e-5 * rounds
        np.testing.assert_allclose(
            np.float64(a.split()), np.float64(b.split()), tolerance, tolerance, err_msg=name
        )


@needs_onednn
def test_one_object_file_gives_the_same_results_with_onednn_and_with_us(tmp_path):
    output_of("cc", "-c", PROGRAM, "-o", tmp_path / "program.o")
    our_name, ours = results(tmp_path, tmp_path / "program.o", *linking("stridewise_c"))
    their_name, theirs = results(tmp_path, tmp_path / "program.o", "-ldnnl")
    assert our_name == "stridewise" != their_name
    assert_alike(ours, theirs)


@needs_onednn
def test_every_constant_and_field_is_where_onednn_has_it(tmp_path):
    later = ("soft_relu_v2", "hardsigmoid", "f64")  # Than Debian's 2.6.
    own = (
        "padding_zero",
        "padding_kind",
        "asymm_compensation_mask",
        "reserved",
        "VERSION_MINOR",
        "VERSION_PATCH",
        "_RUNTIME",
        "_ZE",
        "S32_VAL",
    )
    names = [
        name for name in dir(lib) if name.lower().startswith("dnnl_") and isinstance(getattr(lib, name), int)
    ]
    facts = {name: getattr(lib, name) for name in names if not name.endswith(later + own)}
    for struct in ffi.list_types()[0]:
        if struct.startswith("dnnl_") and ffi.typeof(struct).kind == "struct" and "packed" not in struct:
            facts[f"sizeof({struct})"] = ffi.sizeof(struct)
            facts |= {
                f"offsetof({struct}, {name})": field.offset
                for name, field in ffi.typeof(struct).fields
                if name not in own
            }
    assert len(facts) > 300
    checks = "".join(f'_Static_assert({fact} == {value}, "{fact}");\n' for fact, value in facts.items())
    (tmp_path / "facts.c").write_text(f"#include <dnnl.h>\n#include <stddef.h>\n{checks}")
    output_of("cc", "-fsyntax-only", tmp_path / "facts.c")


def test_the_mkldnn_names_give_the_same_results(tmp_path):
    renamed = PROGRAM.read_text().replace("DNNL_ARG_ATTR_MULTIPLE_POST_OP(1)", "32768")
    (tmp_path / "renamed.c").write_text(renamed.replace("dnnl", "mkldnn").replace("DNNL", "MKLDNN"))
    twin = results(tmp_path, OURS, tmp_path / "renamed.c", *linking("stridewise_c"))
    assert "dnnl_" not in output_of("nm", "--undefined-only", tmp_path / "program")
    assert twin == results(tmp_path, OURS, PROGRAM, *linking("stridewise_c"))


def test_mkldnn_has_its_own_tag_numbers_and_a_padding_kind():
    assert (lib.mkldnn_nhwc, lib.mkldnn_hwio, lib.mkldnn_nChw8c, lib.mkldnn_nCdhw16c) == (11, 20, 52, 65)
    assert (
        ffi.sizeof("mkldnn_convolution_desc_t"),
        ffi.offsetof("mkldnn_convolution_desc_t", "padding_kind"),
    ) == (5976, 5972)


def test_the_library_exports_what_the_headers_declare_and_nothing_else():
    listing = output_of("nm", "--dynamic", "--defined-only", INCLUDE.parent / "lib/libstridewise_c.so")
    declared = {name for name in dir(lib) if callable(getattr(lib, name))}
    declared |= set(re.findall(r"^\w+ (\w+)\(", (INCLUDE / "compat/bnns/bnns.h").read_text(), re.M))
    assert {line.split()[-1] for line in listing.splitlines()} == declared
