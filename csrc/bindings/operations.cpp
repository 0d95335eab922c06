// Each primitive's class, and the constructors of its descriptor.
#include "class.hpp"

namespace stridewise::python {
namespace {

using Desc = memory::desc;
using Factors = List<float>;
using Hint = primitive_desc;

/// Defines the class of `Primitive`. A backward one names the `Forward` whose descriptor is its hint.
template <class Primitive, class Forward = Primitive>
class PrimitiveBinder {
 public:
  PrimitiveBinder(const char* name, primitive_kind kind, prop_kind direction, const char* doc)
      : descriptor_(define_operation(name, kind, direction, doc)) {}

  /// Binds the C++ constructor that takes `Args`, then attributes and allow_empty.
  template <class... Args>
  PrimitiveBinder& overload(const std::string& parameters, const char* doc = "") {
    descriptor_.constructor(construct<Args...>, parameters + ", attr=None, allow_empty=False", doc);
    return *this;
  }

  const Scope& finish() {
    add_pointer_constructors(descriptor_, handle_type<primitive_desc>);
    return descriptor_;
  }

 private:
  template <class Arg>
  static const Arg& pass(const Arg& arg) {
    return arg;
  }
  static auto pass(const Hint& hint) { return typename Forward::primitive_desc(hint.get(true)); }

  template <class... Args>
  static void construct(const Pointer& self, const Args&... args, const std::optional<primitive_attr>& attr,
                        bool allow_empty) {
    static const primitive_attr no_attributes;
    emplace<primitive_desc>(
        self, typename Primitive::primitive_desc(pass(args)..., attr ? *attr : no_attributes, allow_empty));
  }

  Scope descriptor_;
};

void define_elementwise() {
  const auto get_engine = [](const primitive_desc& self) { return self.get_engine(); };
  PrimitiveBinder<reorder>("reorder", primitive_kind::reorder, prop_kind::undef,
                           "Copies a tensor to another layout or type.")
      .overload<engine, Desc, engine, Desc>("src_engine, src_md, dst_engine, dst_md")
      .overload<BoundMemory, BoundMemory>("src, dst")
      .finish()
      .method("get_src_engine", get_engine)
      .method("get_dst_engine", get_engine);

  const std::string start = "aengine, aprop_kind, aalgorithm, src_desc, dst_desc";
  PrimitiveBinder<eltwise_forward>("eltwise_forward", primitive_kind::eltwise, prop_kind::forward,
                                   "Applies a function to every element.")
      .overload<engine, prop_kind, algorithm, Desc, Desc>(start)
      .overload<engine, prop_kind, algorithm, Desc, Desc, float>(start + ", alpha")
      .overload<engine, prop_kind, algorithm, Desc, Desc, float, float>(start + ", alpha, beta")
      .finish();

  const std::string tensors = "aengine, aalgorithm, diff_src_desc, diff_dst_desc, data_desc, ";
  PrimitiveBinder<eltwise_backward, eltwise_forward>("eltwise_backward", primitive_kind::eltwise,
                                                     prop_kind::backward_data,
                                                     "The gradient of such a function.")
      .overload<engine, algorithm, Desc, Desc, Desc, Hint>(tensors + "hint_fwd_pd")
      .overload<engine, algorithm, Desc, Desc, Desc, float, Hint>(tensors + "alpha, hint_fwd_pd")
      .overload<engine, algorithm, Desc, Desc, Desc, float, float, Hint>(tensors + "alpha, beta, hint_fwd_pd")
      .finish();
}

void define_resampling() {
  const std::string start = "aengine, aprop_kind, aalgorithm, ";
  PrimitiveBinder<resampling_forward>("resampling_forward", primitive_kind::resampling, prop_kind::forward,
                                      "Resizes the spatial axes.")
      .overload<engine, prop_kind, algorithm, Desc, Desc>(start + "src_desc, dst_desc")
      .overload<engine, prop_kind, algorithm, Desc, Desc, resampling_options>(start +
                                                                              "src_desc, dst_desc, options")
      .overload<engine, prop_kind, algorithm, Factors, Desc>(start + "factors, src_desc")
      .overload<engine, prop_kind, algorithm, Factors, Desc, Desc>(start + "factors, src_desc, dst_desc")
      .finish();

  const std::string end = "diff_src_desc, diff_dst_desc, hint_fwd_pd";
  PrimitiveBinder<resampling_backward, resampling_forward>("resampling_backward", primitive_kind::resampling,
                                                           prop_kind::backward_data,
                                                           "The transpose of a resampling.")
      .overload<engine, algorithm, Desc, Desc, Hint>("aengine, aalgorithm, " + end)
      .overload<engine, algorithm, Factors, Desc, Desc, Hint>("aengine, aalgorithm, factors, " + end)
      .finish();
}

void define_pooling() {
  const char* adaptive = "Adaptive or global pooling: the sizes decide the windows.";
  const std::string window = ", strides, kernel, dilation, padding_l, padding_r";
  const std::string forward = "aengine, aprop_kind, aalgorithm, src_desc, dst_desc";
  PrimitiveBinder<pooling_forward>(
      "pooling_forward", primitive_kind::pooling, prop_kind::forward,
      "The maximum, minimum or mean of each window. A dilation of 0 means dense.")
      .overload<engine, prop_kind, algorithm, Desc, Desc, DimList, DimList, DimList, DimList, DimList>(
          forward + window)
      .overload<engine, prop_kind, algorithm, Desc, Desc, DimList, DimList, DimList, DimList, DimList,
                pooling_options>(forward + window + ", options")
      .overload<engine, prop_kind, algorithm, Desc, Desc>(forward, adaptive)
      .overload<engine, prop_kind, algorithm, Desc, Desc, pooling_options>(forward + ", options")
      .finish();

  const std::string backward = "aengine, aalgorithm, diff_src_desc, diff_dst_desc";
  PrimitiveBinder<pooling_backward, pooling_forward>("pooling_backward", primitive_kind::pooling,
                                                     prop_kind::backward_data,
                                                     "The gradient of a pooling's source.")
      .overload<engine, algorithm, Desc, Desc, DimList, DimList, DimList, DimList, DimList, Hint>(
          backward + window + ", hint_fwd_pd")
      .overload<engine, algorithm, Desc, Desc, Hint>(backward + ", hint_fwd_pd", adaptive)
      .finish();
}

void define_separable() {
  PrimitiveBinder<separable_forward>(
      "separable_forward", primitive_kind::separable, prop_kind::forward,
      "Correlates every channel with a 1-D kernel, or None, along each spatial axis.")
      .overload<engine, prop_kind, Desc, Desc, NestedList, DimList, DimList, DimList, padding_mode>(
          "aengine, aprop_kind, src_desc, dst_desc, kernels, strides, padding_l, padding_r, padding_mode")
      .finish();
}

template <primitive_kind Kind>
void define_convolution(const std::string& name) {
  using Forward = basic_convolution_forward<Kind>;
  const std::string dense = ", strides, padding_l, padding_r";
  const std::string dilated = ", strides, dilates, padding_l, padding_r";
  const std::string hint = ", hint_fwd_pd";

  std::string plain = "aengine, aprop_kind, aalgorithm, src_desc, weights_desc, dst_desc";
  std::string biased = "aengine, aprop_kind, aalgorithm, src_desc, weights_desc, bias_desc, dst_desc";
  PrimitiveBinder<Forward>((name + "_forward").c_str(), Kind, prop_kind::forward,
                           "Weights are [groups,] outputs, inputs, spatial. A dilation of 0 means dense.")
      .template overload<engine, prop_kind, algorithm, Desc, Desc, Desc, Desc, DimList, DimList, DimList>(
          biased + dense)
      .template overload<engine, prop_kind, algorithm, Desc, Desc, Desc, DimList, DimList, DimList>(plain +
                                                                                                    dense)
      .template overload<engine, prop_kind, algorithm, Desc, Desc, Desc, Desc, DimList, DimList, DimList,
                         DimList>(biased + dilated)
      .template overload<engine, prop_kind, algorithm, Desc, Desc, Desc, DimList, DimList, DimList, DimList>(
          plain + dilated)
      .template overload<engine, prop_kind, algorithm, Desc, Desc, Desc, Desc, DimList, DimList, DimList,
                         DimList, padding_mode>(biased + dilated + ", padding_mode",
                                                "A zero bias descriptor means none.")
      .finish();

  plain = "aengine, aalgorithm, diff_src_desc, weights_desc, diff_dst_desc";
  PrimitiveBinder<basic_convolution_backward_data<Kind>, Forward>(
      (name + "_backward_data").c_str(), Kind, prop_kind::backward_data, "The gradient of the source.")
      .template overload<engine, algorithm, Desc, Desc, Desc, DimList, DimList, DimList, Hint>(plain + dense +
                                                                                               hint)
      .template overload<engine, algorithm, Desc, Desc, Desc, DimList, DimList, DimList, DimList, Hint>(
          plain + dilated + hint)
      .finish();

  plain = "aalgorithm, src_desc, diff_weights_desc, diff_dst_desc";
  biased = "aalgorithm, src_desc, diff_weights_desc, diff_bias_desc, diff_dst_desc";
  PrimitiveBinder<basic_convolution_backward_weights<Kind>, Forward>(
      (name + "_backward_weights").c_str(), Kind, prop_kind::backward_weights,
      "The gradients of the weights and the bias.")
      .template overload<engine, algorithm, Desc, Desc, Desc, Desc, DimList, DimList, DimList, Hint>(
          "aengine, " + biased + dense + hint)
      .template overload<engine, algorithm, Desc, Desc, Desc, DimList, DimList, DimList, Hint>(
          "aengine, " + plain + dense + hint)
      .template overload<engine, algorithm, Desc, Desc, Desc, Desc, DimList, DimList, DimList, DimList, Hint>(
          "aengine, " + biased + dilated + hint)
      .template overload<engine, algorithm, Desc, Desc, Desc, DimList, DimList, DimList, DimList, Hint>(
          "aengine, " + plain + dilated + hint)
      .template overload<engine, prop_kind, algorithm, Desc, Desc, Desc, Desc, DimList, DimList, DimList,
                         DimList, Hint>("aengine, aprop_kind, " + biased + dilated + hint,
                                        "With backward_bias, only the gradient of the bias.")
      .finish();
}

}  // namespace

void define_operations() {
  define_elementwise();
  define_resampling();
  define_pooling();
  define_separable();
  define_convolution<primitive_kind::convolution>("convolution");
  define_convolution<primitive_kind::deconvolution>("deconvolution");
}

}  // namespace stridewise::python
