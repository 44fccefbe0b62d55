// The worker for Hustings. Usage: hustings_bench_worker [--crash-guard]
#include <hustings/hustings.hpp>

#include <atomic>
#include <future>
#include <list>
#include <thread>

#include "serve.hpp"

namespace hustings::bench {
namespace {

using namespace std::chrono_literals;

class Session {
 public:
  Session(std::string name, ClientOptions options)
      : name_(std::move(name)), client_(std::move(options)) {
    if (!client_.wait_until_connected(30s)) throw std::runtime_error("no connection");
  }

  std::int64_t join(const std::string& root, int count) {
    elections_.clear();
    const auto on_elected = [this, count](const Lease&) {
      const std::int64_t instant = now();
      if (++leading_ == count) say(fmt::format("elected {} {}", name_, instant));
    };
    const ElectionOptions options{
        .id = name_, .on_elected = on_elected, .on_deposed = [this](Reason) { --leading_; }};
    const std::int64_t began = now();
    for (int i = 0; i < count; ++i) {
      elections_.emplace_back(client_, fmt::format("{}/{}", root, i), options).start();
    }
    return began;
  }

  std::int64_t stop() {
    const std::int64_t began = now();
    for (Election& election : elections_) election.stop();
    return began;
  }

  void track() {
    tracker_ = std::jthread([this](const std::stop_token& stop) {
      for (auto instant = now(); !stop.stop_requested() && leads(); instant = now()) {
        last_led_ = instant;
        std::this_thread::sleep_for(1ms);
      }
    });
  }

  std::string belief() const { return fmt::format("{} {:d}", last_led_.load(), leads()); }

  int contend(const std::string& path, std::int64_t from, std::int64_t until) const {
    const Mutex mutex(client_, path);
    int acquired = 0;
    for (auto instant = now(); instant < until;) {
      const Lock lock = mutex.lock(30s);
      instant = now();
      if (from <= instant && instant < until) ++acquired;
    }
    return acquired;
  }

 private:
  bool leads() const { return elections_.front().is_leader(); }

  std::string name_;
  Client client_;
  std::atomic<int> leading_ = 0;
  std::atomic<std::int64_t> last_led_ = 0;
  std::list<Election> elections_;
  std::jthread tracker_;
};

void work(bool crash_guard) {
  std::map<std::string, Session> sessions;
  const auto connect = [&](const Words& words) {
    sessions.try_emplace(words.at(0), words[0],
                         ClientOptions{.servers = words.at(1),
                                       .timeout = std::chrono::milliseconds(std::stoi(words.at(2))),
                                       .crash_guard = crash_guard});
  };
  const auto join = [&](const Words& words) {
    return std::to_string(sessions.at(words.at(0)).join(words.at(1), std::stoi(words.at(2))));
  };
  const auto contend = [&](const Words& words) {
    std::vector<std::future<int>> threads;
    threads.reserve(sessions.size());
    for (const auto& each : sessions) {
      threads.push_back(std::async(std::launch::async, &Session::contend, &each.second, words.at(0),
                                   std::stoll(words.at(1)), std::stoll(words.at(2))));
    }
    int acquired = 0;
    for (auto& thread : threads) acquired += thread.get();
    return std::to_string(acquired);
  };
  serve({
      {"connect", silent(connect)},
      {"join", join},
      {"stop", [&](const Words& words) { return std::to_string(sessions.at(words.at(0)).stop()); }},
      {"track", silent([&](const Words& words) { sessions.at(words.at(0)).track(); })},
      {"belief", [&](const Words& words) { return sessions.at(words.at(0)).belief(); }},
      {"contend", contend},
      {"reset", silent([&](const Words&) { sessions.clear(); })},
  });
}

}  // namespace
}  // namespace hustings::bench

int main(int argc, char** argv) {
  hustings::bench::work(argc > 1 && std::string_view(argv[1]) == "--crash-guard");
}
