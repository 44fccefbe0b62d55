// A contender in a process of its own, which reports every span in which it sees its lease valid.
//
// Usage: fault_contender SERVERS PATH ID TIMEOUT_MS [guard]
// It resigns on each line of input, and leaves at the end of the input.
#include <algorithm>
#include <hustings/hustings.hpp>
#include <iostream>
#include <mutex>
#include <thread>

namespace {

using namespace std::chrono_literals;
using hustings::Clock;

template <typename... Words>
void say(const Words&... words) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  ((std::cout << words << ' '), ...) << std::endl;
}

/// Works on for `drain` after being told to stop, or until the lease runs out under it, so that a
/// successor that does not wait for either shows as an overlap.
void work(const hustings::Election& election, const hustings::Lease& lease, Clock::duration drain) {
  std::optional<Clock::time_point> first;
  std::optional<Clock::time_point> stop_at;
  Clock::time_point last;
  Clock::time_point reported;
  const auto report = [&] {
    say("valid", lease.token(), first->time_since_epoch().count(), last.time_since_epoch().count());
    reported = last;
  };

  for (auto now = Clock::now(); lease.valid(); now = Clock::now()) {
    last = now;
    if (!first) first = now;
    if (last - reported >= 10ms) report();  // A SIGKILL takes what has not been reported.
    if (!stop_at && !election.is_leader()) {
      stop_at = now + drain;
      say("ending");
    }
    if (stop_at && now >= *stop_at) break;
    std::this_thread::sleep_for(500us);
  }
  if (first) report();
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> args(argv + 1, argv + argc);
  const std::chrono::milliseconds timeout(std::stol(args.at(3)));
  const auto on_error = [](const hustings::Error& error) { say("error", error.what()); };

  const hustings::Client client(
      {.servers = args.at(0),
       .timeout = timeout,
       .crash_guard = args.size() > 4,
       .on_state = [](hustings::State state) { say("state", to_string(state)); },
       .on_error = on_error,
       .log = [](hustings::LogLevel, std::string_view line) { say("log", line); }});
  hustings::Election election(
      client, args.at(1),
      {.id = args.at(2),
       .on_elected = [](const hustings::Lease& lease) { say("on_elected", lease.token()); },
       .on_deposed = [](hustings::Reason why) { say("on_deposed", to_string(why)); },
       .on_error = on_error});

  const std::jthread worker([&](const std::stop_token& shutdown) {
    election.run(shutdown, [&](const hustings::Lease& lease) {
      work(election, lease, std::min<Clock::duration>(timeout / 2, 600ms));
    });
  });
  std::cin.tie(nullptr);
  for (std::string line; std::getline(std::cin, line);) election.resign();
}
