#include "support/recorder.hpp"

#include <algorithm>

#include "support/eventually.hpp"

namespace hustings::test {

void Recorder::add(std::string event) {
  const std::lock_guard lock(mutex_);
  events_.push_back(std::move(event));
}

std::vector<std::string> Recorder::events() const {
  const std::lock_guard lock(mutex_);
  return events_;
}

std::size_t Recorder::count(std::string_view text) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::count_if(
      events_, [&](const std::string& event) { return event.find(text) != std::string::npos; });
}

bool Recorder::wait_for(std::string_view text, std::size_t times) const {
  return eventually([&] { return count(text) >= times; });
}

}  // namespace hustings::test
