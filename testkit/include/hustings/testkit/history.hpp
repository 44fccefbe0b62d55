#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

namespace hustings::testkit {

/// CLOCK_BOOTTIME, which all processes of a machine share.
std::chrono::nanoseconds boot_time();

/// The span in which one holder saw one lease valid.
struct Term {
  std::string holder;
  std::int64_t token = 0;
  std::chrono::nanoseconds first{};
  std::chrono::nanoseconds last{};
  /// Shared terms, such as a read lock's, may overlap each other.
  bool shared = false;
};

/// The terms of one election or lock, gathered from any number of threads or processes.
class History {
 public:
  /// Records that the lease was valid at `instant`. Read the clock first and check the lease
  /// second, so that a pause between the two cannot stretch the term.
  void observe(const std::string& holder, std::int64_t token, std::chrono::nanoseconds instant,
               bool shared = false);
  /// Records a span. Spans with the same holder, token and sharing are parts of one term.
  void add(const Term& term);

  /// In order of their first instants.
  std::vector<Term> terms() const;
  /// One sentence for each overlap, and for each exclusive term whose token did not rise.
  std::vector<std::string> violations() const;

 private:
  mutable std::mutex mutex_;
  std::vector<Term> terms_;
};

}  // namespace hustings::testkit
