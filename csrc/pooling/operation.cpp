#include "pooling/operation.hpp"

#include "pooling/keyed.hpp"
#include "pooling/places.hpp"
#include "pooling/scatter.hpp"
#include "pooling/strips.hpp"
#include "separable/filter.hpp"

namespace stridewise::impl::pooling {
namespace {

using separable::Precision;
using separable::Tables;

Precision precision_of(const Problem& problem, const Tables& tables) {
  const data_type src = problem.src.type, dst = problem.dst.type;
  if (needs_f64(src) || needs_f64(dst)) return Precision::f64;
  if (problem.reduction == algorithm::pooling_max)
    return src == data_type::u8 ? Precision::u8 : Precision::f32;
  if (is_float(src) || is_float(dst)) return Precision::f32;
  // An integer average is exact while f32 can tell the quotient from the nearest tie, 1 / (2 divisor) away.
  double largest = 2 << (8 * size_of(src));
  for (const auto& table : tables) largest *= std::ranges::max(table.divisors);
  return largest < 0x1p24 ? Precision::f32 : Precision::f64;
}

/// One window over a whole dense plane is one window over a long row, which fills vectors far better.
void merge_whole_axes(separable::Ends& ends, Tables& tables) {
  TensorDesc& src = ends.from;
  const auto is_whole = [](const separable::Table& table) {
    return table.outputs() == 1 && table.count[0] == table.inputs &&
           (table.divisors.empty() || table.divisors[0] == table.inputs);
  };
  const int width = src.rank - 1;
  separable::Table& row = tables[2];
  for (int axis = width - 1; axis >= 2; --axis) {
    separable::Table& table = tables[2 - (width - axis)];
    const int64_t merged = row.inputs * table.inputs;
    if (!is_whole(row) || !is_whole(table) || row.inputs == 1 || merged > 1024 ||
        src.strides[axis] != row.inputs * src.strides[width]) {
      return;
    }
    for (auto [target, size] : {std::pair{&row, merged}, std::pair{&table, int64_t{1}}}) {
      target->inputs = target->count[0] = static_cast<int32_t>(size);
      if (!target->divisors.empty()) target->divisors[0] = target->count[0];
    }
    src.dims[width] = merged;
    src.dims[axis] = 1;
  }
}

}  // namespace

std::unique_ptr<Operation> make_operation(const Problem& problem, const Plan& plan) {
  Tables tables;
  std::array<Labels, 3> labels;
  for (int axis = 0; axis < 3; ++axis) {
    Windows windows = make_windows(problem, axis);
    tables[axis] = std::move(windows.table);
    labels[axis] = std::move(windows.labels);
  }
  const bool backward = problem.propagation == prop_kind::backward_data;
  separable::Ends ends{backward ? problem.dst : problem.src, backward ? problem.src : problem.dst, backward,
                       problem.attributes};
  if (problem.record != Record::nothing) {
    if (backward ? prefers_scatter(problem, plan.isa) : prefers_keys(problem)) {
      return (backward ? make_scatter : make_keyed)(problem, std::move(ends), std::move(tables), plan);
    }
    return make_places(std::move(ends), std::move(tables), std::move(labels), problem.workspace, plan);
  }
  if (plan.strips) return make_strips(problem, std::move(ends), std::move(tables), plan);
  if (!backward) merge_whole_axes(ends, tables);
  const Precision precision = precision_of(problem, tables);
  const auto fold =
      problem.reduction == algorithm::pooling_max ? separable::Fold::max : separable::Fold::weigh;
  return make_filter(std::move(ends), std::move(tables), fold, precision, plan);
}

}  // namespace stridewise::impl::pooling
