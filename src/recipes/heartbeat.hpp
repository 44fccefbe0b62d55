#pragma once

#include "session/batcher.hpp"

namespace hustings::core {

struct HeartbeatStats {
  std::uint64_t count = 0;
  Duration latency{};
};

/// A session's heartbeat record, shared by all of its candidacies. It is never re-created, so once
/// it is deleted no heartbeat can succeed, and every lease that rests on it has ended.
class Heartbeat : Pinned {
 public:
  /// Creates the record beside the election at `path`.
  Heartbeat(Session& session, Batcher& writes, Batcher& removals, HeartbeatStats& stats,
            const std::string& path);
  ~Heartbeat();

  const std::string& record() const { return record_; }
  bool ready() const { return ready_; }
  bool answered() const { return ready_ || lost(); }
  /// A server may still hold a copy of the create.
  bool in_doubt() const { return in_doubt_; }
  /// Set once no lease can rest on it again.
  std::optional<Reason> lost() const;
  /// Why it was lost, if that would happen again to a candidacy for `path`.
  std::optional<Error> fault_for(const std::string& path) const;
  void found_missing() { lose(Reason::evicted); }

  /// When the leases that rest on it end.
  Instant deadline() const;

  /// For ready() and lost().
  Signal& changed() { return changed_; }

  /// The record is written while one of these exists; its timer fires when the deadline moves.
  class Demand {
   public:
    Demand(Heartbeat& heartbeat, Timer& timer) : subscription_(heartbeat.extended_, timer) {
      heartbeat.timer_.soon();
    }

   private:
    Signal::Subscription subscription_;
  };

 private:
  void tick();
  void beat();
  void lose(Reason reason);

  Session& session_;
  Batcher& removals_;
  HeartbeatStats& stats_;
  const std::string record_;
  const std::uint64_t epoch_;
  Signal changed_;
  Signal extended_;
  Timer timer_;
  Signal::Subscription on_state_;
  Signal::Subscription on_bound_;
  Scope scope_;

  bool ready_ = false;
  bool in_doubt_ = false;
  bool in_flight_ = false;
  std::optional<Reason> lost_;
  std::optional<Error> fault_;
  Instant last_sent_;
  Instant acknowledged_;  ///< The send time of the last write that was acknowledged.
  Instant announced_;
};

}  // namespace hustings::core
