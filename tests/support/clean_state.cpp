#include "support/clean_state.hpp"

#include <thread>

#include "support/eventually.hpp"

namespace hustings::test {

CleanState::CleanState(const testkit::Ensemble& ensemble)
    : ensemble_(ensemble), watches_(watch_count(ensemble)) {
  std::thread([] {}).join();  // The thread sanitizer starts its own thread along with the first.
  usage_ = usage_of();
}

testing::AssertionResult CleanState::restored() const {
  Usage usage;
  std::int64_t watches = 0;
  const auto is_clean = [&] {
    usage = usage_of();
    watches = watch_count(ensemble_);
    return usage.threads <= usage_.threads && usage.descriptors <= usage_.descriptors &&
           watches <= watches_;
  };
  if (eventually(is_clean)) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "threads " << usage_.threads << " -> " << usage.threads << ", descriptors "
         << usage_.descriptors << " -> " << usage.descriptors << ", watches " << watches_ << " -> "
         << watches;
}

}  // namespace hustings::test
