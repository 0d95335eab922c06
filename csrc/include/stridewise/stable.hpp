// What crosses between a program and the library. std::string has two layouts in libstdc++, std::vector has
// another under _GLIBCXX_DEBUG, and std::optional needs C++17. These have one layout and one name everywhere,
// and convert from the standard ones.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>
#if __cplusplus >= 201703L
#include <optional>
#endif

// NOLINTBEGIN(google-explicit-constructor, modernize-concat-nested-namespaces)
namespace stridewise {
namespace stable {

#ifdef _GLIBCXX_DEBUG
/// The checking std::vector derives from this, which is laid out like the usual one.
template <class T>
using plain_vector = std::_GLIBCXX_STD_C::vector<T>;

template <class T>
struct vector : plain_vector<T> {
  using plain_vector<T>::plain_vector;
  vector() = default;
  vector(const plain_vector<T>& values) : plain_vector<T>(values) {}
  operator std::vector<T>() const { return std::vector<T>(this->begin(), this->end()); }
};
#else
template <class T>
using plain_vector = std::vector<T>;

/// For members and results.
using std::vector;
#endif

/// For a class that converts to `To`, and does not derive from `Base`.
template <class From, class To, class Base = To, class Class = typename std::decay<From>::type>
using if_converts =
    typename std::enable_if<std::is_class<Class>::value && !std::is_base_of<Base, Class>::value &&
                            std::is_convertible<From, To>::value>::type;

template <class To>
To converted(To value) {
  return value;
}

/// For parameters, whose types are part of a function's mangled name.
template <class T>
struct list : plain_vector<T> {
  using plain_vector<T>::plain_vector;
  list() = default;
  list(const plain_vector<T>& values) : plain_vector<T>(values) {}
  /// From a program's own class, which would otherwise need two conversions.
  template <class Own, class = if_converts<Own, std::vector<T>, plain_vector<T>>>
  list(Own&& own) : plain_vector<T>(converted<std::vector<T>>(std::forward<Own>(own))) {}
  template <class U, class = typename std::enable_if<std::is_same<T, list<U>>::value>::type>
  list(const std::vector<std::vector<U>>& rows) : plain_vector<T>(rows.begin(), rows.end()) {}
};

/// For a string that is a parameter.
struct text : list<char> {
  text(const char* chars) : list<char>(chars, chars + std::char_traits<char>::length(chars)) {}
  text(const std::string& chars) : list<char>(chars.begin(), chars.end()) {}
  /// Such as a std::filesystem::path.
  template <class Own, class = if_converts<Own, std::string>>
  text(Own&& own) : text(converted<std::string>(std::forward<Own>(own))) {}
};

inline std::string string_of(const plain_vector<char>& chars) { return {chars.begin(), chars.end()}; }

/// A short string. It is truncated to 15 letters, which is more than any layout has.
class letters {
 public:
  letters() = default;
  letters(const char* chars) : letters(chars, std::char_traits<char>::length(chars)) {}
  letters(const std::string& chars) : letters(chars.data(), chars.size()) {}

  const char* begin() const { return chars_; }
  const char* end() const { return chars_ + size_; }
  bool empty() const { return size_ == 0; }
  operator std::string() const { return {begin(), end()}; }
  friend bool operator==(const letters& a, const letters& b) { return std::string(a) == std::string(b); }
  friend bool operator!=(const letters& a, const letters& b) { return !(a == b); }

 private:
  explicit letters(const char* chars, std::size_t size)
      : size_(static_cast<unsigned char>(std::min(size, sizeof chars_))) {
    std::copy_n(chars, size_, chars_);
  }

  char chars_[15] = {};
  unsigned char size_ = 0;
};

#if __cplusplus >= 201703L
using std::optional;
#else
template <class T>
class optional {
 public:
  optional() = default;
  optional(T value) : value_(value), has_value_(true) {}

  bool has_value() const { return has_value_; }
  explicit operator bool() const { return has_value_; }
  const T& operator*() const { return value_; }

 private:
  T value_{};
  bool has_value_ = false;
};
#endif

}  // namespace stable
}  // namespace stridewise
// NOLINTEND(google-explicit-constructor, modernize-concat-nested-namespaces)
