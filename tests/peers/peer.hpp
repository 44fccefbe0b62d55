#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace hustings::test {

/// What a peer does. All but the last three are Curator's.
enum class Recipe {
  leader_latch,
  leader_selector,
  mutex,
  read_lock,
  write_lock,
  barrier_keeper,  ///< Holds once it has set the barrier. Leaving removes it.
  barrier_waiter,  ///< Holds once it has passed the barrier.
  double_barrier,  ///< Holds once it has entered.
  group_member,    ///< Its payload is "data of ID". Its participants are "ID=payload", sorted.
  plain_race,      ///< The plain Java client with a serialized name. It creates no parents.
  kazoo_election,
  kazoo_lock,
};

std::string to_string(Recipe recipe);

struct PeerOptions {
  /// By default, `shared_server`.
  std::string servers;
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  int parties = 0;  ///< Of a double barrier.
};

/// Starts the peer programs now, so that their pipes are open before a CleanState is taken.
void start_peers();

/// A contender from another library, with a session of its own. One JVM and one Python process,
/// each started on first use, play all the peers of a test program. A peer's failure is thrown as
/// std::runtime_error. Thread-safe.
class Peer {
 public:
  /// Starts to join, without waiting for its node.
  Peer(Recipe recipe, const std::string& path, const std::string& id,
       const PeerOptions& options = {});
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  /// Closes the session without releasing first.
  ~Peer();

  /// Whether the peer believes that it leads, or has the lock.
  bool holds() const;
  [[nodiscard]] bool wait_until_holds() const;
  /// The ids that the peer's own library reads from the path, the holder's first.
  std::vector<std::string> participants() const;

  /// Releases as soon as it holds, and keeps the session. It does not wait.
  void leave();
  bool has_left() const;

 private:
  std::vector<std::string> ask(const std::string& request, const std::string& arguments = {}) const;

  Recipe recipe_;
  std::string name_;
};

}  // namespace hustings::test
