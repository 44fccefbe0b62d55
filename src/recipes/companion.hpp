#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hustings::core {

/// The data of a companion node: one line of JSON, then the published bytes.
struct Companion {
  static constexpr int format = 1;

  std::string id;
  std::string heartbeat;  ///< The full path of its session's heartbeat record.
  std::chrono::milliseconds timeout{};
  std::int64_t token_floor = 0;
  bool lock = false;
  std::optional<std::int64_t> since_ms;  ///< When its term began, in Unix time.
  bool step_down = false;
  std::string key;  ///< Only in a race's winner node, to name the companion.
  std::string data;

  std::string encode() const;
  /// Empty for another format or for nonsense. Such a contender is waited for and never evicted.
  static std::optional<Companion> decode(std::string_view bytes);

  bool operator==(const Companion&) const = default;
};

}  // namespace hustings::core
