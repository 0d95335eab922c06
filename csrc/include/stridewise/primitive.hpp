// What all primitives and their descriptors have in common.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "attributes.hpp"

namespace stridewise {

/// A checked request and the plan for it. Immutable. A query that does not apply gives a zero descriptor,
/// an empty vector, `undef` or 0.
struct STRIDEWISE_API primitive_desc_base : handle<primitive_desc_t> {
  using handle::handle;
  primitive_desc_base() = default;

  [[nodiscard]] engine get_engine() const;
  [[nodiscard]] engine scratchpad_engine() const { return get_engine(); }
  /// "<kernel>:<isa>". It lasts as long as the descriptor.
  [[nodiscard]] const char* impl_info_str() const;
  /// The request and the plan, as one "name: value" line for each field that is not at its default.
  [[nodiscard]] std::string describe() const { return stable::string_of(description()); }

  [[nodiscard]] primitive_kind get_kind() const;
  [[nodiscard]] prop_kind get_prop_kind() const;
  /// For a convolution or deconvolution, the algorithm that was chosen.
  [[nodiscard]] algorithm get_algorithm() const;
  [[nodiscard]] memory::dims_out get_strides() const;
  [[nodiscard]] memory::dims_out get_dilations() const;
  [[nodiscard]] memory::dims_out get_padding_l() const;
  [[nodiscard]] memory::dims_out get_padding_r() const;
  [[nodiscard]] memory::dims_out get_kernel() const;
  [[nodiscard]] stable::vector<float> get_factors() const;
  [[nodiscard]] float get_alpha() const;
  [[nodiscard]] float get_beta() const;
  [[nodiscard]] primitive_attr get_primitive_attr() const;

  /// Answers the queries that end in _s32 or _s64.
  [[nodiscard]] memory::dim query_s64(query what) const;
  /// For weights_md, index 1 is the bias. For exec_arg_md, `index` is a DNNL_ARG_ number.
  [[nodiscard]] memory::desc query_md(query what, int index = 0) const;
  /// Whether a call writes to the argument with this DNNL_ARG_ number.
  [[nodiscard]] bool writes(int arg) const;

  [[nodiscard]] memory::desc src_desc(int index = 0) const { return query_md(query::src_md, index); }
  [[nodiscard]] memory::desc dst_desc(int index = 0) const { return query_md(query::dst_md, index); }
  [[nodiscard]] memory::desc weights_desc(int index = 0) const { return query_md(query::weights_md, index); }
  [[nodiscard]] memory::desc bias_desc() const { return weights_desc(1); }
  [[nodiscard]] memory::desc diff_src_desc(int index = 0) const {
    return query_md(query::diff_src_md, index);
  }
  [[nodiscard]] memory::desc diff_dst_desc(int index = 0) const {
    return query_md(query::diff_dst_md, index);
  }
  [[nodiscard]] memory::desc diff_weights_desc(int index = 0) const {
    return query_md(query::diff_weights_md, index);
  }
  [[nodiscard]] memory::desc diff_bias_desc() const { return diff_weights_desc(1); }
  [[nodiscard]] memory::desc workspace_desc() const { return query_md(query::workspace_md); }
  /// Always the zero descriptor.
  [[nodiscard]] memory::desc scratchpad_desc() const { return query_md(query::scratchpad_md); }

  /// A key under which to store a cache blob: the same for one request on one class of CPU, tuned or not.
  [[nodiscard]] stable::vector<std::uint8_t> get_cache_blob_id() const;

  /// Times other plans for about `seconds`, and returns a descriptor with the fastest. It has the same memory
  /// descriptors, unless `layouts` allows those that were `any` to change.
  [[nodiscard]] primitive_desc_base tune(double seconds, bool layouts = false) const;
  /// The same, calling `poll` on this thread between runs. What it throws ends the tuning, and is passed on.
  [[nodiscard]] primitive_desc_base tune(double seconds, bool layouts,
                                         const std::function<void()>& poll) const;

 private:
  [[nodiscard]] stable::vector<char> description() const;
};

struct STRIDEWISE_API primitive_desc : primitive_desc_base {
  using primitive_desc_base::primitive_desc_base;
  primitive_desc() = default;

  /// Moves to the next most promising plan, which may pack the weights differently. Returns false, with no
  /// change, after the last.
  bool next_impl();

 protected:
  /// Raises unless the descriptor is empty, or of this kind and direction.
  void require(primitive_kind kind, prop_kind direction) const;
};

/// The base of `Self`, the descriptor class of one primitive.
template <class Self, primitive_kind Kind, prop_kind Direction>
struct primitive_desc_of : primitive_desc {
  primitive_desc_of() = default;
  /// Shares a descriptor of the same primitive, such as `get_primitive_desc().get()`.
  explicit primitive_desc_of(primitive_desc_t pd) {
    reset(pd);
    require(Kind, Direction);
  }

  [[nodiscard]] Self tune(double seconds, bool layouts = false) const {
    return Self(primitive_desc::tune(seconds, layouts).get());
  }
  [[nodiscard]] Self tune(double seconds, bool layouts, const std::function<void()>& poll) const {
    return Self(primitive_desc::tune(seconds, layouts, poll).get());
  }
};

/// Ready to run, from any number of threads at once.
struct STRIDEWISE_API primitive : handle<primitive_t> {
  using kind = primitive_kind;

  /// A DNNL_ARG_ number, and the start of a buffer that has the primitive's descriptor for that argument.
  struct buffer {
    int arg;
    void* data;
  };

  using handle::handle;
  primitive() = default;
  primitive(const primitive_desc_base& pd);  // NOLINT(google-explicit-constructor)
  /// Takes its plan from a blob of the same request, and keeps the memory descriptors of `pd`.
  primitive(const primitive_desc_base& pd, const stable::list<std::uint8_t>& cache_blob);

  /// Takes both request and plan from the blob. `get_primitive_desc` tells the kind and the layouts.
  static primitive from_cache_blob(const engine& eng, const stable::list<std::uint8_t>& cache_blob);

  [[nodiscard]] primitive_desc get_primitive_desc() const;
  [[nodiscard]] kind get_kind() const;
  [[nodiscard]] stable::vector<std::uint8_t> get_cache_blob() const;
  /// "default", "tuned", "restored" or "replanned".
  [[nodiscard]] const char* plan_origin() const;

  /// Raises, having written nothing, if an argument is missing or has the wrong descriptor, or if an output
  /// overlaps an input where that is not allowed. Arguments that the primitive does not use are ignored.
  void execute(const stream& strm, const std::unordered_map<int, memory>& args) const {
    execute_on(strm, [&](int arg) {
      const auto found = args.find(arg);
      return found != args.end() ? &found->second : nullptr;
    });
  }
  /// The same, for callers that keep no memory objects.
  void execute(const stream& strm, const buffer* args, std::size_t count) const;

 private:
  void execute_on(const stream& strm, const std::function<const memory*(int arg)>& find) const;
};

}  // namespace stridewise
