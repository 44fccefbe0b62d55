#pragma once

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include "hustings/testkit/process.hpp"

namespace hustings::testkit {

using Clock = std::chrono::steady_clock;

/// Passes on the result of a system call, or throws its error.
template <typename Result>
Result checked(Result result, const std::string& action) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), action);
  return result;
}

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (*this) ::close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

  /// Waits for poll events. False at the deadline.
  bool wait(short events, Clock::time_point deadline) const {
    pollfd entry{.fd = number_, .events = events};
    while (true) {
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
      const auto slice = std::clamp<long>(left.count(), 0, 60'000);
      if (::poll(&entry, 1, static_cast<int>(slice)) > 0) return true;
      if (slice == 0) return false;
    }
  }

  /// Appends what has arrived. False at the end of the stream, or on an error.
  bool read_into(std::string& buffer) const {
    char chunk[16384];
    const ssize_t size = ::read(number_, chunk, sizeof chunk);
    if (size > 0) buffer.append(chunk, static_cast<std::size_t>(size));
    return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
  }

 private:
  int number_ = -1;
};

/// Polls a condition that has no descriptor to wait on. False if it never held.
template <typename Condition>
bool poll_until(Condition condition, std::chrono::milliseconds timeout = patience) {
  const auto deadline = Clock::now() + timeout;
  while (!condition()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(25));
  }
  return true;
}

}  // namespace hustings::testkit
