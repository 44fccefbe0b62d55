#pragma once

#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace hustings::test {

/// A thread-safe list of what happened, in order: callbacks, states or log lines.
class Recorder {
 public:
  void add(std::string event);
  std::vector<std::string> events() const;
  /// The number of events that contain `text`.
  std::size_t count(std::string_view text = {}) const;
  /// Waits until `times` events contain `text`.
  [[nodiscard]] bool wait_for(std::string_view text, std::size_t times = 1) const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> events_;
};

}  // namespace hustings::test
