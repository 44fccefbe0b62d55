#include "hustings/testkit/history.hpp"

#include <algorithm>
#include <ctime>

namespace hustings::testkit {
namespace {

std::string describe(const Term& term) {
  return term.holder + " (token " + std::to_string(term.token) + ")";
}

std::string describe_overlap(const Term& earlier, const Term& later) {
  const std::chrono::duration<double, std::milli> overlap =
      std::min(earlier.last, later.last) - later.first;
  return describe(earlier) + " and " + describe(later) + " overlap by " +
         std::to_string(overlap.count()) + " ms";
}

}  // namespace

std::chrono::nanoseconds boot_time() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

void History::observe(const std::string& holder, std::int64_t token,
                      std::chrono::nanoseconds instant, bool shared) {
  add({holder, token, instant, instant, shared});
}

void History::add(const Term& term) {
  const std::lock_guard lock(mutex_);
  const auto known = std::find_if(terms_.rbegin(), terms_.rend(), [&](const Term& other) {
    return other.token == term.token && other.holder == term.holder && other.shared == term.shared;
  });
  if (known == terms_.rend()) {
    terms_.push_back(term);
  } else {
    known->first = std::min(known->first, term.first);
    known->last = std::max(known->last, term.last);
  }
}

std::vector<Term> History::terms() const {
  const std::lock_guard lock(mutex_);
  std::vector<Term> sorted = terms_;
  std::ranges::sort(sorted, {}, &Term::first);
  return sorted;
}

std::vector<std::string> History::violations() const {
  const std::vector<Term> sorted = terms();
  std::vector<std::string> found;
  const Term* previous_exclusive = nullptr;
  for (auto term = sorted.begin(); term != sorted.end(); ++term) {
    for (auto later = term + 1; later != sorted.end() && later->first <= term->last; ++later) {
      if (!term->shared || !later->shared) found.push_back(describe_overlap(*term, *later));
    }
    if (term->shared) continue;
    if (previous_exclusive != nullptr && term->token <= previous_exclusive->token) {
      found.push_back("the token did not rise from " + describe(*previous_exclusive) + " to " +
                      describe(*term));
    }
    previous_exclusive = &*term;
  }
  return found;
}

}  // namespace hustings::testkit
