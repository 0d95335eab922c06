// Tensors and their descriptors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "arguments.h"
#include "engine.hpp"
#include "format_tags.hpp"

namespace stridewise {

namespace impl {

/// Converts to the enumerator with this number in any enumeration, for `convert_to_c`.
struct AnyEnumerator {
  int number;
  template <class Enum, class = typename std::enable_if<std::is_enum<Enum>::value>::type>
  operator Enum() const {  // NOLINT(google-explicit-constructor)
    return static_cast<Enum>(number);
  }
};

}  // namespace impl

/// A descriptor and a buffer. The `index` parameters exist for oneDNN's sake, and must be 0.
struct STRIDEWISE_API memory : handle<memory_t> {
  using dim = std::int64_t;
  using dims = std::vector<dim>;
  /// The same, as a parameter and as a result.
  using dims_in = stable::list<dim>;
  using dims_out = stable::vector<dim>;
  using data_type = stridewise::data_type;

  /// `blocked` covers every layout that has strides; packed weights are `opaque`.
  enum class format_kind { undef = 0, any = 1, blocked = 2, opaque = 3 };

  enum class format_tag {
    undef = 0,
    /// A primitive descriptor chooses the layout.
    any = 1,
    STRIDEWISE_FORMAT_TAGS(STRIDEWISE_ENUMERATOR) STRIDEWISE_FORMAT_TAG_ALIASES(STRIDEWISE_ENUMERATOR)
  };

  /// Sizes in logical order, a type and a layout. Immutable. With `allow_empty`, a failure gives a zero
  /// descriptor.
  struct STRIDEWISE_API desc : handle<memory_desc_t> {
    /// The zero descriptor, which stands for an absent tensor.
    desc();
    desc(const dims_in& sizes, data_type type, format_tag tag, bool allow_empty = false);
    /// Strides count elements, and must nest, so that no two elements overlap. Empty means row-major.
    desc(const dims_in& sizes, data_type type, const dims_in& strides, bool allow_empty = false);
    /// With up to four blocks innermost, as `get_inner_blks` and `get_inner_idxs` give them. The stride of a
    /// blocked axis is the distance between its blocks.
    desc(const dims_in& sizes, data_type type, const dims_in& strides, const dims_in& inner_blks,
         const dims_in& inner_idxs);
    /// From `get_blob`.
    explicit desc(const stable::list<std::uint8_t>& blob);

    [[nodiscard]] desc submemory_desc(const dims_in& sizes, const dims_in& offsets,
                                      bool allow_empty = false) const;
    [[nodiscard]] desc reshape(const dims_in& sizes, bool allow_empty = false) const;
    /// Axis i becomes axis permutation[i].
    [[nodiscard]] desc permute_axes(const stable::list<int>& permutation, bool allow_empty = false) const;

    [[nodiscard]] int get_ndims() const;
    [[nodiscard]] dims_out get_dims() const;
    [[nodiscard]] data_type get_data_type() const;
    [[nodiscard]] format_kind get_format_kind() const;
    [[nodiscard]] dims_out get_strides() const;
    [[nodiscard]] dims_out get_padded_dims() const;
    [[nodiscard]] dims_out get_padded_offsets() const;
    [[nodiscard]] dim get_submemory_offset() const;
    [[nodiscard]] int get_inner_nblks() const;
    [[nodiscard]] dims_out get_inner_blks() const;
    [[nodiscard]] dims_out get_inner_idxs() const;
    /// Bytes, as oneDNN counts them: with any gap after the last element, and without the submemory offset.
    [[nodiscard]] std::size_t get_size(int index = 0) const;
    /// Bytes from the buffer's start to the end of the last element: what a buffer must hold.
    [[nodiscard]] std::size_t get_extent() const;
    /// Under 296 bytes for tensors of up to 6 axes.
    [[nodiscard]] stable::vector<std::uint8_t> get_blob() const;
    [[nodiscard]] bool is_zero() const;
    /// Such as "f32 [1, 3, 240, 320] acdb".
    [[nodiscard]] std::string describe() const { return stable::string_of(description()); }

    /// By value. The stride of an axis of size 1 does not count.
    bool operator==(const desc& other) const;
    bool operator!=(const desc& other) const { return !(*this == other); }

   private:
    [[nodiscard]] stable::vector<char> description() const;
  };

  using handle::handle;
  memory() = default;
  /// Allocates an uninitialised buffer, aligned to 64 bytes.
  memory(const desc& md, const engine& eng) : memory(md, eng, DNNL_MEMORY_ALLOCATE) {}
  /// Borrows a buffer of at least `md.get_extent()` bytes, aligned to the element's size.
  memory(const desc& md, const engine& eng, void* data);

  [[nodiscard]] desc get_desc() const;
  [[nodiscard]] engine get_engine() const;
  [[nodiscard]] void* get_data_handle(int index = 0) const;
  /// A buffer that this memory allocated lasts until the memory is destroyed.
  void set_data_handle(void* data, int index = 0) const;

  template <class T = void>
  [[nodiscard]] T* map_data(int index = 0) const {
    return static_cast<T*>(get_data_handle(index));
  }
  void unmap_data(void* mapped, int index = 0) const;

  static std::size_t data_type_size(data_type type);

  template <class Enum>
  static impl::AnyEnumerator convert_to_c(Enum value) {
    return {static_cast<int>(value)};
  }
};

}  // namespace stridewise
