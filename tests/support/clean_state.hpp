#pragma once

#include <gtest/gtest.h>

#include "hustings/testkit/ensemble.hpp"
#include "support/usage.hpp"

namespace hustings::test {

/// Notes this process's threads and descriptors and the servers' watches, to compare with later.
/// Connect any Admin that outlives the comparison first.
class CleanState {
 public:
  explicit CleanState(const testkit::Ensemble& ensemble);

  /// Waits until no count is higher than it was.
  testing::AssertionResult restored() const;

 private:
  const testkit::Ensemble& ensemble_;
  std::int64_t watches_;
  Usage usage_;
};

}  // namespace hustings::test
