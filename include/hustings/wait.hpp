#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <utility>

namespace hustings {

/// How long a call may block: pass a duration, a stop token, or `{duration, token}`.
///
/// Given neither, a call that waits for other contenders waits without limit, and a call that only
/// needs an answer from ZooKeeper waits for the client's timeout.
struct Wait {
  Wait() = default;
  Wait(std::stop_token token) : stop(std::move(token)) {}
  template <class Rep, class Period>
  Wait(std::chrono::duration<Rep, Period> limit, std::stop_token token = {})
      : timeout(limit), stop(std::move(token)) {}

  /// Floating point, so that no duration overflows on the way in.
  std::optional<std::chrono::duration<double>> timeout;
  std::stop_token stop;
};

}  // namespace hustings
