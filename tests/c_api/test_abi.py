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
        "blocked_tags",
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
    names = {line.split()[-1].partition("@")[0] for line in listing.splitlines()}
    assert names - {"STRIDEWISE", "STRIDEWISE_DNNL"} == declared


@needs_onednn
def test_blocked_tags_describe_what_onednns_do(tmp_path):
    names = [
        name for name in dir(lib) if re.fullmatch(r"dnnl_[a-fA-F]+(\d+[a-f])+", name) and "f16" not in name
    ]
    calls = "".join(f"show({re.search('[0-9]', name).start() - 5}, {name});" for name in names)
    (tmp_path / "tags.c").write_text(f"""#include <dnnl.h>
        #include <stdio.h>
        static void show(int rank, dnnl_format_tag_t tag) {{
          const dnnl_dims_t dims = {{35, 37, 39, 2, 3, 4}};
          dnnl_memory_desc_t md;
          const dnnl_blocking_desc_t* b = &md.format_desc.blocking;
          printf("%d", dnnl_memory_desc_init_by_tag(&md, rank, dims, dnnl_s8, tag));
          for (int i = 0; i < rank; ++i) printf(" %ld %ld", md.padded_dims[i], b->strides[i]);
          for (int i = 0; i < b->inner_nblks; ++i) printf(" %ld %ld", b->inner_blks[i], b->inner_idxs[i]);
          printf(" %zu\\n", dnnl_memory_desc_get_size(&md));
        }}
        int main(void) {{ {calls} return 0; }}""")
    ours = results(tmp_path, OURS, tmp_path / "tags.c", *linking("stridewise_c"))
    assert len(names) > 120 and ours == results(tmp_path, tmp_path / "tags.c", "-ldnnl")


@needs_onednn
def test_a_plugin_for_onednn_keeps_its_own_library(tmp_path):
    hash_of = "#include <dnnl.h>\nconst char* {}(void) {{ return dnnl_version()->hash; }}\n".format
    (tmp_path / "plugin.c").write_text(hash_of("theirs"))
    output_of("cc", "-shared", "-fPIC", tmp_path / "plugin.c", "-ldnnl", "-o", tmp_path / "plugin.so")
    (tmp_path / "host.c").write_text(f"""{hash_of("ours")}#include <dlfcn.h>
        #include <stdio.h>
        int main(void) {{
          const char* (*theirs)(void) = dlsym(dlopen("{tmp_path}/plugin.so", RTLD_NOW), "theirs");
          printf("%s %s", ours(), theirs());
        }}""")
    output_of("cc", OURS, tmp_path / "host.c", *linking("stridewise_c"), "-ldl", "-o", tmp_path / "host")
    ours, theirs = output_of(tmp_path / "host").split()
    assert ours == "stridewise" != theirs


@needs_onednn
def test_onednns_own_cpp_header_works_over_the_c_library(tmp_path):
    (tmp_path / "v2.cpp").write_text("""#include <dnnl.hpp>
        #include <cstdio>
        int main() {
          using namespace dnnl;
          engine cpu(engine::kind::cpu, 0);
          stream queue(cpu);
          float x[2] = {-1, 2};
          memory data({{2}, memory::data_type::f32, memory::format_tag::a}, cpu, x);
          eltwise_forward({{prop_kind::forward, algorithm::eltwise_relu, data.get_desc()}, cpu})
              .execute(queue, {{DNNL_ARG_SRC, data}, {DNNL_ARG_DST, data}});
          std::printf("%g %g %s", x[0], x[1], version()->hash);
        }""")
    output_of("c++", tmp_path / "v2.cpp", *linking("stridewise_c"), "-o", tmp_path / "v2")
    assert output_of(tmp_path / "v2") == "0 2 stridewise"
