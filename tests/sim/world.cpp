#include "sim/world.hpp"

#include <algorithm>

namespace hustings::sim {

void World::at(Time when, const Host* host, std::function<void()> event) {
  constexpr std::uint64_t most_events = 2'000'000;
  require(++scheduled_ < most_events, "busy loop: the run has had {} events", most_events);
  if (free_slots_.empty()) {
    free_slots_.push_back(slots_.size());
    slots_.emplace_back();
  }
  slots_[free_slots_.back()] = std::move(event);
  push({std::max(when, now_), scheduled_, host, free_slots_.back()});
  free_slots_.pop_back();
}

void World::push(const Event& event) {
  heap_.push_back(event);
  std::push_heap(heap_.begin(), heap_.end(), std::greater<>());
}

void World::run_for(Duration duration) {
  const Time end = now_ + duration;
  while (!heap_.empty() && heap_.front().when <= end) {
    std::pop_heap(heap_.begin(), heap_.end(), std::greater<>());
    Event event = heap_.back();
    heap_.pop_back();
    now_ = event.when;
    if (event.host != nullptr && event.host->paused_until > now_) {
      event.when = event.host->paused_until;
      push(event);
      continue;
    }
    free_slots_.push_back(event.slot);
    std::exchange(slots_[event.slot], nullptr)();
  }
  now_ = end;
}

bool World::run_until(const std::function<bool()>& done, Duration step, Duration patience) {
  const Time deadline = now_ + patience;
  while (!done()) {
    if (now_ >= deadline) return false;
    run_for(step);
  }
  return true;
}

Host& World::add_host(std::string name) {
  constexpr std::int64_t one_percent = Host::million / 100;
  const auto between = static_cast<std::int64_t>(below(one_percent));
  const auto fast_ppm = one_of<std::int64_t>({0, between, one_percent});
  return hosts_.emplace_back(std::move(name), hosts_.size(), fast_ppm, 1h + up_to(1h));
}

Route& World::route(Host& from, const Host& to) {
  while (from.routes.size() <= to.index) from.routes.push_back({20us + up_to(longest_latency)});
  return from.routes[to.index];
}

void World::write(std::string_view who, std::string_view text) {
  *trace_ += fmt::format("{:10.6f} {:<9} {}\n", seconds(now_), who, text);
}

void Stream::send(std::function<void()> arrive) {
  const Time now = world_.now();
  Time arrival = std::max(now, route_.blocked_until) + route_.latency;
  arrival += world_.up_to(route_.latency);
  if (now < route_.slow_until) arrival += route_.slowness;
  last_arrival_ = std::max(last_arrival_, arrival);
  world_.at(last_arrival_, &to_, std::move(arrive));
}

}  // namespace hustings::sim
