// Random faults on three servers for a long time. Usage: soak DURATION [SEED]
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <hustings/text.hpp>
#include <map>
#include <random>

#include "faults/fleet.hpp"
#include "support/usage.hpp"

namespace hustings::test {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using testkit::boot_time;
using testkit::Direction;

/// A quantity sampled between faults, which must end the run where it began.
struct Gauge {
  /// The median of the first or last third of the samples.
  std::int64_t level(bool at_end) const {
    const auto third = static_cast<std::ptrdiff_t>((samples.size() + 2) / 3);
    const auto first = at_end ? samples.end() - third : samples.begin();
    std::vector<std::int64_t> part(first, first + third);
    std::ranges::sort(part);
    return part[part.size() / 2];
  }

  std::int64_t slack = 0;
  std::vector<std::int64_t> samples;
};

class Soak {
 public:
  explicit Soak(std::uint64_t seed) : random_(seed) {
    for (const milliseconds timeout : {500ms, 1000ms, 2000ms, 4000ms}) {
      const std::string id = "resident-" + format_duration(timeout);
      residents_.push_back(&fleet_.join(id, {.timeout = timeout, .crash_guard = timeout >= 2s}));
    }
    replace_visitor();
  }

  /// One or two faults at once, then a leader must follow.
  void round() {
    const std::size_t count = below(4) == 0 ? 2 : 1;
    for (std::size_t done = 0; done < count; ++done) {
      const auto& [name, inflict] = faults_[below(faults_.size())];
      ++fault_counts_[name];
      inflict();
    }
    std::this_thread::sleep_for(milliseconds(below(below(4) == 0 ? 12'000 : 2'500)));
    recover();
    measure();
  }

  /// Prints the figures. False if they show a failure.
  bool report() {
    std::vector<std::string> wrong;
    for (Member* resident : residents_) {
      if (!resident->process.running()) wrong.push_back(resident->id + " has exited");
    }
    for (std::string& fault : fleet_.finish()) wrong.push_back(std::move(fault));

    for (const auto& [name, count] : fault_counts_) fmt::print("{:>6}  {}\n", count, name);
    std::ranges::sort(recoveries_);
    fmt::print(
        "\n{} rounds, {} terms. A leader after the faults ended: median {} ms, worst {} ms\n",
        recoveries_.size(), fleet_.history.terms().size(),
        recoveries_[recoveries_.size() / 2] / 1ms, recoveries_.back() / 1ms);
    fmt::print("\n{:<34}{:>12}{:>12}\n", "Median between faults", "first third", "last third");
    for (const auto& [name, gauge] : gauges_) {
      fmt::print("{:<34}{:>12}{:>12}\n", name, gauge.level(false), gauge.level(true));
      if (gauge.level(true) > gauge.level(false) + gauge.slack) wrong.push_back(name + " grew");
    }
    for (const std::string& fault : wrong) fmt::print("FAILED: {}\n", fault);
    if (wrong.empty()) fmt::print("\nPassed: no overlap, tokens rose, and nothing grew.\n");
    return wrong.empty();
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  /// The latest leader two times in three, and otherwise anybody.
  Member& victim() {
    const std::size_t pick = below(3 * fleet_.members.size());
    if (pick >= fleet_.members.size()) {
      return *std::ranges::max_element(fleet_.members, {}, &Member::last_led);
    }
    return *std::next(fleet_.members.begin(), static_cast<std::ptrdiff_t>(pick));
  }

  void on_links(const std::function<void(testkit::Proxy&)>& fault) {
    for (testkit::Proxy& link : victim().links) fault(link);
  }

  /// At most one server is harmed in a round, so that the operator's client finds a quorum.
  void on_server(void (testkit::Ensemble::*fault)(int)) {
    const int server = static_cast<int>(below(3));
    if (harmed_server_) return;
    harmed_server_ = server;
    is_server_paused_ = fault == &testkit::Ensemble::pause;
    (ensemble_.*fault)(server);
  }

  /// The visitor is the member that gets killed, so that the residents' figures span the run.
  void replace_visitor() {
    fleet_.members.remove_if([&](const Member& member) { return &member == visitor_; });
    visitor_ =
        &fleet_.join("visitor-" + std::to_string(++visitors_),
                     {.timeout = milliseconds(500 + below(3500)), .crash_guard = below(2) == 0});
    is_visitor_dead_ = false;
  }

  void recover() {
    if (is_server_paused_) ensemble_.resume(*harmed_server_);
    is_server_paused_ = false;
    harmed_server_.reset();
    ensemble_.heal();
    ensemble_.start();
    const auto start = boot_time();
    for (Member& member : fleet_.members) {
      member.process.signal(SIGCONT);
      member.heal();
    }
    fleet_.leader();
    recoveries_.push_back(boot_time() - start);
    if (is_visitor_dead_) replace_visitor();
    fleet_.settled_leader();
  }

  void measure() {
    const auto sample = [&](const std::string& name, std::int64_t value, std::int64_t slack) {
      gauges_[name].slack = slack;
      gauges_[name].samples.push_back(value);
    };
    std::this_thread::sleep_for(300ms);  // Calm between rounds, for heartbeats to resume.
    for (const Member* resident : residents_) {
      const Usage usage = usage_of(resident->process.pid());
      sample(resident->id + " memory, KiB", usage.resident_kib, 512);
      sample(resident->id + " descriptors", usage.descriptors, 2);
      sample(resident->id + " threads", usage.threads, 2);
    }
    sample("server-side watches", watch_count(ensemble_), 8);
    sample("nodes", ensemble_.metric("zk_znode_count"), 4);
  }

  std::mt19937_64 random_;
  testkit::Ensemble ensemble_{{.size = 3, .isolatable = true}};
  Fleet fleet_{ensemble_, "/soak/leader"};
  std::vector<Member*> residents_;
  Member* visitor_ = nullptr;
  int visitors_ = 0;
  bool is_visitor_dead_ = false;
  std::optional<int> harmed_server_;
  bool is_server_paused_ = false;

  std::map<std::string, int> fault_counts_;
  std::vector<std::chrono::nanoseconds> recoveries_;
  std::map<std::string, Gauge> gauges_;

  const std::vector<std::pair<std::string, std::function<void()>>> faults_{
      {"contender blackholed", [this] { victim().blackhole(); }},
      {"contender blackholed one way",
       [this] {
         const Direction direction = below(2) == 0 ? Direction::to_server : Direction::to_client;
         victim().blackhole(direction);
       }},
      {"contender cut", [this] { on_links(&testkit::Proxy::cut); }},
      {"contender delayed",
       [this] { on_links([this](auto& link) { link.delay(milliseconds(below(400))); }); }},
      {"contender frozen", [this] { victim().process.signal(SIGSTOP); }},
      {"contender killed",
       [this] {
         visitor_->process.signal(SIGKILL);
         is_visitor_dead_ = true;
       }},
      {"contender resigns", [this] { victim().resign(); }},
      {"blackout",
       [this] {
         for (Member& member : fleet_.members) member.blackhole();
       }},
      {"first node deleted", [this] { fleet_.delete_first_node(); }},
      {"whole path deleted",
       [this] { testkit::Admin(ensemble_.address(ensemble_.leader())).remove(fleet_.path); }},
      {"server killed", [this] { on_server(&testkit::Ensemble::kill); }},
      {"server paused", [this] { on_server(&testkit::Ensemble::pause); }},
      {"server isolated", [this] { on_server(&testkit::Ensemble::isolate); }},
  };
};

}  // namespace
}  // namespace hustings::test

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  if (args.empty() || args.size() > 2) throw std::invalid_argument("usage: soak DURATION [SEED]");
  const auto duration = hustings::parse_duration(args[0]);
  const std::uint64_t seed = args.size() > 1 ? std::stoull(args[1]) : std::random_device{}();
  fmt::print("Soaking for {} with seed {}\n\n", hustings::format_duration(duration), seed);
  std::fflush(stdout);

  hustings::test::Soak soak(seed);
  const auto end = hustings::testkit::boot_time() + duration;
  do {
    soak.round();
  } while (hustings::testkit::boot_time() < end);
  return soak.report() ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "soak: {}\n", error.what());
  return 1;
}
