#include "resampling/operation.hpp"

#include "resampling/nearest.hpp"
#include "resampling/tables.hpp"

namespace stridewise::impl::resampling {

std::unique_ptr<Operation> make_operation(const Problem& problem, const Plan& plan) {
  separable::Tables tables{make_table(problem, 0), make_table(problem, 1), make_table(problem, 2)};
  separable::Ends ends{problem.src, problem.dst, false, problem.attributes};
  if (problem.propagation == prop_kind::backward_data) {
    for (separable::Table& table : tables) table = transposed(table);
    ends = {problem.dst, problem.src, true, {}};
  } else if (problem.filter == algorithm::resampling_nearest) {
    return make_nearest(std::move(ends), std::move(tables), plan);
  }
  return make_filter(std::move(ends), std::move(tables), separable::Fold::weigh, precision_of(problem), plan);
}

}  // namespace stridewise::impl::resampling
