#pragma once

#include <chrono>
#include <thread>

#include "hustings/testkit/process.hpp"

namespace hustings::test {

/// Polls until `condition` holds. False if it never did.
template <typename Condition>
[[nodiscard]] bool eventually(Condition condition,
                              std::chrono::milliseconds timeout = testkit::patience) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

/// Polls for the whole of `duration`. False as soon as `condition` does not hold.
template <typename Condition>
[[nodiscard]] bool throughout(std::chrono::milliseconds duration, Condition condition) {
  return !eventually([&] { return !condition(); }, duration);
}

}  // namespace hustings::test
