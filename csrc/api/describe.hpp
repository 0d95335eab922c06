// Problems and plans in words.
#pragma once

#include <string>

#include "api/dispatch.hpp"
#include "tensor/names.hpp"

namespace stridewise::impl {

/// "name: value" for the kind, and for each field that is not at its default.
std::string describe(const AnyProblem& problem, const AnyPlan& plan, const char* separator);

/// Raises, naming each difference, unless a cache blob's problem is the descriptor's.
void require_same(const AnyProblem& stored, const AnyProblem& wanted);

}  // namespace stridewise::impl
