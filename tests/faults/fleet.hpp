#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <list>
#include <string>
#include <thread>
#include <vector>

#include "hustings/testkit/admin.hpp"
#include "hustings/testkit/ensemble.hpp"
#include "hustings/testkit/history.hpp"
#include "hustings/testkit/proxy.hpp"
#include "support/recorder.hpp"

namespace hustings::test {

struct MemberOptions {
  std::chrono::milliseconds timeout = std::chrono::seconds(10);
  bool crash_guard = false;
  /// The servers that it can reach. By default, all.
  std::vector<int> servers;
};

/// A contender in another process, with a proxy in front of each server.
class Member {
 public:
  Member(const testkit::Ensemble& ensemble, const std::string& path, std::string name,
         const MemberOptions& options, testkit::History& history);
  ~Member();

  void blackhole(testkit::Direction direction = testkit::Direction::both);
  void heal();
  void resign() { process.write_line("resign"); }

  /// The latest instant at which it has reported a valid lease.
  std::chrono::nanoseconds last_led() const { return last_led_; }

  const std::string id;
  std::deque<testkit::Proxy> links;
  testkit::Process process;
  /// Its other lines: "on_elected", "on_deposed", "ending", "state", "error" and "log".
  Recorder output;

 private:
  void read_output(testkit::History& history);

  std::atomic<std::chrono::nanoseconds> last_led_{};
  std::jthread reader_;
};

/// Members contending for one path, and the history of their terms. Waits that run out throw.
class Fleet {
 public:
  Fleet(const testkit::Ensemble& ensemble, std::string path);

  /// Starts a member and waits for its node.
  Member& join(const std::string& id, const MemberOptions& options);

  /// Waits for a member, other than `except`, to see a valid lease from now on.
  Member& leader(const Member* except = nullptr);
  /// Waits until each running member has one node, and then for a leader.
  Member& settled_leader();
  /// Deletes the first node of the queue, as an operator would.
  void delete_first_node();

  /// Lets the members that still run leave, and returns what is wrong with the history, or with
  /// how they exited.
  std::vector<std::string> finish();
  /// The end of each member's output.
  std::string describe() const;

  const std::string path;
  testkit::History history;
  std::list<Member> members;

 private:
  /// A client of the ensemble's current leader.
  testkit::Admin admin() const;
  [[noreturn]] void fail(const std::string& what) const;

  const testkit::Ensemble& ensemble_;
};

/// Prints how long something took. No test asserts on it, as a loaded machine can stall.
void note_duration(const std::string& what, std::chrono::nanoseconds duration);

}  // namespace hustings::test
