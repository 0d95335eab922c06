#include "api/describe.hpp"

#include <charconv>
#include <functional>

#include "api/fields.hpp"
#include "base/error.hpp"
#include "window/catalogue.hpp"

namespace stridewise::impl {
namespace {

using impl::name_of;

std::string name_of(PostOp::Kind value) {
  return name_among(static_cast<int>(value), {"sum", "eltwise", "binary", "prelu"});
}
std::string name_of(pooling::Record value) {
  return name_among(static_cast<int>(value), {"nothing", "tap", "index"});
}
std::string name_of(window::KernelId value) {
  using enum window::KernelId;
  return value == none ? "none" : value == scatter ? "scatter" : window::kernel_with(value).name;
}
std::string name_of(convolution::Method value) {
  return name_among(static_cast<int>(value), {"direct", "winograd", "auto"});
}

template <class T>
std::string text_of(const T& value) {
  if constexpr (std::is_same_v<T, TensorDesc>) {
    return describe(value);
  } else if constexpr (std::is_same_v<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (requires { name_of(value); }) {
    return name_of(value);
  } else if constexpr (std::is_enum_v<T>) {
    return std::to_string(static_cast<int>(value));
  } else if constexpr (std::is_arithmetic_v<T>) {
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
  } else {
    std::string text = "[";
    for (const auto& element : value) text += (text.size() > 1 ? ", " : "") + text_of(element);
    return text + "]";
  }
}

using Report = std::function<void(const std::string& name, const std::string& a, const std::string& b)>;

/// Reports each innermost field that differs. Where only `a` has a post-op, it is compared with a default
/// one.
template <class T>
void differences(const T& a, const T& b, const std::string& name, const Report& report) {
  if (same(a, b)) return;
  if constexpr (Structure<T> && !std::is_same_v<T, TensorDesc>) {
    pair_fields(a, b, [&](int, const char* field, const auto& x, const auto& y) {
      differences(x, y, name.empty() ? field : name + "." + field, report);
    });
  } else if constexpr (GrowableList<T> && !NumberList<T>) {
    if (a.size() != b.size()) report(name, std::to_string(a.size()), std::to_string(b.size()));
    for (std::size_t i = 0; i < a.size(); ++i) {
      differences(a[i], i < b.size() ? b[i] : typename T::value_type{}, concat(name, '[', i, ']'), report);
    }
  } else if constexpr (std::is_same_v<T, double>) {
    // A post-op's 0.1F should read as 0.1.
    const auto x = static_cast<float>(a), y = static_cast<float>(b);
    if (x == a && y == b) return report(name, text_of(x), text_of(y));
    report(name, text_of(a), text_of(b));
  } else {
    report(name, text_of(a), text_of(b));
  }
}

}  // namespace

std::string describe(const AnyProblem& problem, const AnyPlan& plan, const char* separator) {
  std::string text = "kind: " + name_of(kind_of(problem));
  const Report add = [&](const std::string& name, const std::string& value, const std::string&) {
    text += separator + name + ": " + value;
  };
  std::visit([&]<class Problem>(const Problem& p) { differences(p, Problem{}, "", add); }, problem);
  std::visit([&]<class Plan>(const Plan& p) { differences(p, Plan{}, "plan", add); }, plan);
  return text;
}

void require_same(const AnyProblem& stored, const AnyProblem& wanted) {
  std::string text;
  const Report add = [&](const std::string& name, const std::string& a, const std::string& b) {
    text += concat(text.empty() ? "" : "; ", name, " is ", a, " in the blob, but ", b, " in the descriptor");
  };
  if (kind_of(stored) != kind_of(wanted)) {
    add("kind", name_of(kind_of(stored)), name_of(kind_of(wanted)));
  } else {
    std::visit([&]<class Problem>(const Problem& p) { differences(p, std::get<Problem>(wanted), "", add); },
               stored);
  }
  if (!text.empty()) refuse("cache_blob: got one for another problem: ", text);
}

}  // namespace stridewise::impl
