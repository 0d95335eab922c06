"""A primitive with its arguments, which can be run in several ways."""

import functools

import numpy as np

import stridewise as sw
from stridewise import dnnl
from support.attributes import Binary, Eltwise, Prelu, Sum
from support.checks import assert_same_bits
from support.tensors import ENGINE, STREAM, Tensor, describe_array


def layout_pair(layout):
    return (layout, layout) if isinstance(layout, str) else layout


def runner(make_job):
    """Turns a function that makes a `Job` into one that runs it, and keeps the former as `.job`."""

    @functools.wraps(make_job)
    def run(*args, guard=None, **kwargs):
        return make_job(*args, **kwargs).run(guard=guard)

    run.job = make_job
    return run


def window_arguments(axes):
    """Strides, dilations, left and right padding, as the classes take them."""
    _, strides, dilations, before, after = map(list, zip(*axes, strict=True))
    return strides, [dilation - 1 for dilation in dilations], before, after


class Job:
    """`inputs` maps an argument to its (values, descriptor), and `outputs` to the query that describes it."""

    def __init__(self, kind, arguments, inputs, outputs, attr=None):
        self.kind, self.inputs, self.outputs = kind, inputs, outputs
        self.arguments = arguments if attr is None else [*arguments, attr.build()]
        self.old = None
        if attr is not None:
            self.inputs, self.old = inputs | attr.inputs, attr.old
        self.desc = self.describe()

    def describe(self):
        return self.kind.primitive_desc(ENGINE, *self.arguments)

    def as_reference(self, results):
        """In the shapes that the reference gives."""
        return results

    def run(self, primitive=None, desc=None, guard=None):
        """The output, or a tuple when there are several."""
        desc = desc or self.desc
        tensors, memories = [], {}
        for argument, (values, layout) in self.inputs.items():
            packed = layout.get_format_kind() == dnnl.memory.format_kind.any
            tensors.append(Tensor(describe_array(values) if packed else layout, values, guard))
            memories[argument] = plain = tensors[-1].memory
            if packed:
                memories[argument] = self._packed(plain, desc.weights_desc())
        outputs = {
            argument: Tensor(getattr(desc, query)(), self.old, guard)
            for argument, query in self.outputs.items()
        }
        memories |= {argument: tensor.memory for argument, tensor in outputs.items()}
        (primitive or self.kind(desc)).execute(STREAM, memories)
        for tensor in tensors:
            tensor.assert_unchanged()
        results = tuple(tensor.result() for tensor in outputs.values())
        return self.as_reference(results if len(results) > 1 else results[0])

    @staticmethod
    def _packed(plain, layout):
        packed = dnnl.memory(layout, ENGINE, bytearray(b"\xff") * layout.get_size())
        dnnl.reorder(plain, packed).execute(STREAM, plain, packed)
        return packed

    def check_every_plan(self, check, guard=None):
        """Calls `check` with the result of each candidate plan, the default first."""
        desc, number = self.describe(), 0
        while number == 0 or desc.next_impl():
            try:
                check(self.run(desc=desc, guard=guard))
            except AssertionError as failure:
                raise AssertionError(f"plan {number}, {desc.impl_info_str()}: {failure}") from failure
            number += 1

    def reproducible_result(self):
        """The result, after checking that neither threads nor a cache blob change a bit of it."""
        with sw.num_threads(1):
            primitive = self.kind(self.desc)
            result = self.run(primitive)
        blob = primitive.get_cache_blob()
        for threads, restored in (
            (2, self.kind(self.desc, blob)),
            (3, dnnl.primitive.from_cache_blob(ENGINE, blob)),
        ):
            with sw.num_threads(threads):
                assert_same_bits(self.run(restored), result)
        return result


def on_every_isa(compute):
    """What `compute()` returns under each instruction set that this CPU has."""
    before, results = sw.isa(), []
    try:
        for name in sw.supported_isas():
            sw.set_max_isa(name)
            results.append(compute())
    finally:
        sw.set_max_isa(before)
    return results


class Attr:
    """A `primitive_attr` and the arguments that it calls for."""

    def __init__(self, post_ops):
        self.attr, self.post_ops = dnnl.primitive_attr(), dnnl.post_ops()
        self.inputs, self.old = {}, None
        for index, post_op in enumerate(post_ops):
            self._append(post_op, dnnl.DNNL_ARG_ATTR_MULTIPLE_POST_OP(index))

    def _append(self, post_op, argument):
        match post_op:
            case Sum(old, scale, zero_point):
                self.post_ops.append_sum(scale, zero_point)
                self.old = old
            case Eltwise(name, alpha, beta):
                self.post_ops.append_eltwise(getattr(dnnl.algorithm, f"eltwise_{name}"), alpha, beta)
            case Binary(name, operand, layout):
                desc = describe_array(operand, layout)
                self.post_ops.append_binary(getattr(dnnl.algorithm, f"binary_{name}"), desc)
                self.inputs[argument | dnnl.DNNL_ARG_SRC_1] = operand, desc
            case Prelu(slopes):
                self.post_ops.append_prelu(
                    sum(1 << axis for axis, size in enumerate(slopes.shape) if size > 1)
                )
                self.inputs[argument | dnnl.DNNL_ARG_WEIGHTS] = (
                    slopes,
                    describe_array(slopes, "channels_last"),
                )

    def quantize(self, quantization, grouped):
        scales = self.attr.set_scales_mask, dnnl.DNNL_ARG_ATTR_SCALES, np.float32
        zero_points = self.attr.set_zero_points_mask, dnnl.DNNL_ARG_ATTR_ZERO_POINTS, np.int32
        for values, (set_mask, kind, dtype), argument, channel_mask in [
            (quantization.src_scale, scales, dnnl.DNNL_ARG_SRC, 2),
            (quantization.weights_scale, scales, dnnl.DNNL_ARG_WEIGHTS, 3 if grouped else 1),
            (quantization.dst_scale, scales, dnnl.DNNL_ARG_DST, 2),
            (quantization.src_zero_point, zero_points, dnnl.DNNL_ARG_SRC, 2),
            (quantization.dst_zero_point, zero_points, dnnl.DNNL_ARG_DST, 2),
        ]:
            if values is not None:
                set_mask(argument, channel_mask if np.ndim(values) else 0)
                flat = np.array(values, dtype, ndmin=1)
                self.inputs[kind | argument] = flat, describe_array(flat)
        return self

    def build(self):
        self.attr.set_post_ops(self.post_ops)
        return self.attr
