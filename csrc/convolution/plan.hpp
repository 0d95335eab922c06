// The choices behind one way to run a convolution.
#pragma once

#include <string>
#include <vector>

#include "base/cpu.hpp"
#include "convolution/problem.hpp"

namespace stridewise::impl::convolution {

/// What the lanes of a vector hold, and how many multiplications are saved.
enum class Scheme {
  /// Output channels of one group; source values are broadcast.
  direct = 0,
  /// The same, on Winograd's tiles, with so many points along each axis that is transformed.
  four_points = 1,
  six_points = 2,
  eight_points = 8,
  /// Output channels of several small groups.
  depthwise = 3,
  /// Neighbouring pixels of one channel.
  planar = 4,
  /// Neighbouring pixels of a few channels, each filtered on its own.
  interleaved = 5,
  /// Rows, or blocks of a long one, in Fourier transforms.
  fft = 6,
  /// The terms of one sum, for a few outputs.
  narrow = 7,
  /// The outputs of all the taps of a transposed convolution, which are then added where they land.
  overlap_add = 9,
  /// Neighbouring pixels of one channel, for a kernel of one tap; weights are broadcast.
  pointwise = 10,
};

inline constexpr int kSchemeCount = 11;

/// 0 for a scheme that is not Winograd's.
constexpr int64_t winograd_points(Scheme scheme) {
  return scheme == Scheme::four_points    ? 4
         : scheme == Scheme::six_points   ? 6
         : scheme == Scheme::eight_points ? 8
                                          : 0;
}
constexpr bool is_winograd(Scheme scheme) { return winograd_points(scheme) != 0; }

/// What the kernels multiply.
enum class Arithmetic { f32 = 0, f64 = 1, bf16_pairs = 2, s16_pairs = 3, u8s8_dot = 4 };

struct Plan {
  /// Raised whenever a field's meaning, or the bits that a plan gives, change.
  static constexpr int kVersion = 19;

  Isa isa = Isa::portable;
  Scheme scheme = Scheme::direct;
  Arithmetic arithmetic = Arithmetic::f32;
  /// Output channels that the kernels compute at once.
  int64_t block = 0;
  /// The GEMM's K is cut into blocks of about this many words, so that their weights stay in cache. For
  /// `fft`, the size of the transform.
  int64_t k_block = 0;
  /// The data of one job takes about this much memory.
  int64_t job_bytes = 0;
  /// For the thin schemes: whether weights stay in registers, or else sums do.
  bool rolls = false;
  /// Whether `roll`, `by_pixel` or `abreast` sums bytes as integers. AVX-512 needs VNNI for it, and AVX2
  /// makes products of 16 bits. The weights are packed as f32 all the same.
  bool sums_bytes = false;
  /// For Winograd, the taps of a tile along each axis: 1 where it is not transformed.
  Spatial tile_taps = Packing{}.tile_taps;
  /// Whether the taps along the width count as further inputs, so that a few narrow values fill their words.
  bool folds = false;
  /// For the depthwise scheme: whether the `by_pixel` kernel runs, in place of `slide`.
  bool by_pixel = false;
  /// Whether it reads a copy of a few channels at a time, which stays in L1 where the source would not.
  bool stages = false;
  /// For the pointwise and planar schemes: whether the `mix` kernel runs.
  bool mixes = false;
  /// For the depthwise scheme: whether the `abreast` kernel runs.
  bool abreast = false;
  /// For Winograd: whether a job takes its inputs in slices, and so has room for more tiles.
  bool slices = false;

  /// Calls visit(tag, name, field) for each field. Tags are stored in cache blobs, and never reused.
  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit(1, "isa", self.isa);
    visit(2, "scheme", self.scheme);
    visit(3, "arithmetic", self.arithmetic);
    visit(4, "block", self.block);
    visit(5, "depth", self.k_block);
    visit(6, "job_bytes", self.job_bytes);
    visit(7, "rolls", self.rolls);
    visit(8, "byte_quads", self.sums_bytes);
    visit(9, "tile_taps", self.tile_taps);
    visit(10, "folds", self.folds);
    visit(11, "by_pixel", self.by_pixel);
    visit(12, "stages", self.stages);
    visit(13, "mixes", self.mixes);
    visit(14, "abreast", self.abreast);
    visit(15, "slices", self.slices);
  }

  bool operator==(const Plan&) const = default;
};

/// Every plan for `cpu.isa`, the most promising first. Cache sizes change only the order.
/// Raises when there is none: Winograd was demanded where it does not apply, or packed weights suit no plan.
std::vector<Plan> candidates(const Problem& problem, const Cpu& cpu);

/// The problem's weights, with `any` replaced by the plan's packing.
TensorDesc weights_desc(const Problem& problem, const Plan& plan);

/// A short name for the kernels that the plan runs, without the ISA.
std::string kernel_name(const Problem& problem, const Plan& plan);

/// What the cost model counts for the plan.
std::string describe_work(const Problem& problem, const Plan& plan);

}  // namespace stridewise::impl::convolution
