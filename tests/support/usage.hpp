#pragma once

#include <unistd.h>

#include <cstdint>
#include <vector>

#include "hustings/testkit/ensemble.hpp"

namespace hustings::test {

/// What a process holds, according to /proc.
struct Usage {
  std::int64_t threads = 0;
  std::int64_t descriptors = 0;
  std::int64_t resident_kib = 0;
};

Usage usage_of(int pid = ::getpid());

/// The process's children, zombies included.
std::vector<int> children_of(int pid = ::getpid());

/// False once the process has exited, even if nobody has reaped it.
bool is_alive(int pid);

/// The watches on all servers, which must be serving.
std::int64_t watch_count(const testkit::Ensemble& ensemble);

}  // namespace hustings::test
