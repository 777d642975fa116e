#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "base/failure.h"

// How structs travel between the processes of one build of sbx. Never a stored format.
// A struct takes part by naming its members: SBX_WIRE(name, size). The binding does not compile if one is left out.
// All three are templates, since a tuple for each struct in each unit would slow the whole build.
#define SBX_WIRE(...)                                 \
  template <class Self, class Visit>                  \
  static auto visit_fields(Self& self, Visit visit) { \
    auto& [__VA_ARGS__] = self;                       \
    return visit(__VA_ARGS__);                        \
  }                                                   \
  template <class Tie = ::sbx::wire::Tie>             \
  auto fields() {                                     \
    return visit_fields(*this, Tie());                \
  }                                                   \
  template <class Tie = ::sbx::wire::Tie>             \
  [[nodiscard]] auto fields() const {                 \
    return visit_fields(*this, Tie());                \
  }

namespace sbx::wire {

struct Tie {
  auto operator()(auto&... field) const { return std::tie(field...); }
};
struct Ignore {
  void operator()(const auto&... /*field*/) const {}
};

template <class T>
concept Scalar = std::is_integral_v<T> || std::is_enum_v<T>;
template <class T>
concept Optional = requires(T value) {
  value.has_value();
};
template <class T>
concept Record = requires(T value) {
  T::visit_fields(value, Ignore());
};

template <class T>
void put(std::string& out, const T& value) {
  if constexpr (Scalar<T>) {
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (Record<T>) {
    T::visit_fields(value, [&](const auto&... field) { (put(out, field), ...); });
  } else if constexpr (Optional<T>) {
    put(out, value.has_value());
    if (value) put(out, *value);
  } else {
    put(out, static_cast<uint32_t>(value.size()));
    if constexpr (std::is_same_v<T, std::string>) {
      out += value;
    } else {
      for (const auto& item : value) put(out, item);
    }
  }
}

inline std::string_view take_bytes(std::string_view& in, size_t count) {
  if (count > in.size()) throw Failure("a message between sbx's processes is cut short");
  const std::string_view bytes = in.substr(0, count);
  in.remove_prefix(count);
  return bytes;
}

template <class T>
void take(std::string_view& in, T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    value = take_bytes(in, 1).front() != 0;
  } else if constexpr (Scalar<T>) {
    std::memcpy(&value, take_bytes(in, sizeof value).data(), sizeof value);
  } else if constexpr (Record<T>) {
    T::visit_fields(value, [&](auto&... field) { (take(in, field), ...); });
  } else if constexpr (Optional<T>) {
    if (take_bytes(in, 1).front() != 0) take(in, value.emplace());
  } else {
    uint32_t count = 0;
    take(in, count);
    if constexpr (std::is_same_v<T, std::string>) {
      value = take_bytes(in, count);
    } else {
      value.clear();
      while (count-- > 0) take(in, value.emplace_back());
    }
  }
}

template <class T>
std::string encode(const T& value) {
  std::string out;
  put(out, value);
  return out;
}

// Throws Failure unless the bytes are exactly one T. An enum may come out with any value of its type.
template <class T>
T decode(std::string_view in) {
  T value{};
  take(in, value);
  if (!in.empty()) throw Failure("a message between sbx's processes is too long");
  return value;
}

}  // namespace sbx::wire
