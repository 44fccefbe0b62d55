#pragma once

#include <list>

#include "recipes/evictor.hpp"
#include "recipes/heartbeat.hpp"
#include "recipes/line.hpp"
#include "session/batcher.hpp"

namespace hustings::core {

class Context;

/// A recipe that may have nodes to remove after its user has let go. The context owns it.
class Resident : Pinned {
 public:
  virtual ~Resident() = default;

 private:
  friend class Context;
  std::list<std::unique_ptr<Resident>>::iterator slot_;
};

/// What all the recipes of one session share.
class Context : Pinned {
 public:
  /// A share of the session's room for ephemeral nodes. When a session ends, ZooKeeper writes all
  /// of their paths into one transaction, and servers that cannot read it back go down
  /// (ZOOKEEPER-4306).
  class Room : Pinned {
   public:
    /// Throws Errc::invalid_argument if there is too little left.
    Room(Context& context, std::size_t path_bytes);
    ~Room() { context_.room_taken_ -= bytes_; }

   private:
    Context& context_;
    std::size_t bytes_;
  };

  explicit Context(Session& session);

  template <class Recipe, class... Args>
  Recipe& house(Args&&... args) {
    auto recipe = std::make_unique<Recipe>(*this, std::forward<Args>(args)...);
    Recipe& housed = *recipe;
    housed.slot_ = residents_.insert(residents_.end(), std::move(recipe));
    return housed;
  }
  void destroy(Resident& resident) { residents_.erase(resident.slot_); }
  std::size_t population() const { return residents_.size(); }

  /// The live heartbeat record, or a new one beside `path`.
  std::shared_ptr<Heartbeat> heartbeat(const std::string& path);
  /// Call when letting go of one. The record lingers a little, for the next lock to use.
  void heartbeat_released() { retire_timer_.by(now() + 1s); }
  std::shared_ptr<Evictor> evictor(const Companion& owner) {
    return Evictor::share(session, evictors_, owner);
  }

  /// Removes those of `paths` that exist, in one commit, retrying for as long as it takes.
  void remove(const std::vector<std::string>& paths, const Scope& scope,
              std::function<void(Outcome&)> done = {});

  /// A copy of this released join may yet commit. It can be stuck on an old connection for any
  /// time, and counts only once the session is back on that server, so each reconnect sweeps again.
  void doubt_join(const std::string& path, Key key);
  /// The same for a node that has been removed.
  void doubt_create(const std::string& path);

  /// Makes every contender stop for good.
  void wind_up();
  bool winding_up() const { return winding_up_; }

  Instant now() const { return scheduler.now(); }
  const Config& config() const { return session.config(); }

  Session& session;
  Scheduler& scheduler;
  /// Two of them, so that a release never waits behind thousands of joins.
  Batcher writes;
  Batcher removals;
  Lister lister;
  std::size_t terms = 0;               ///< Those whose work has not stopped yet.
  std::multiset<std::string> present;  ///< The paths that a Presence is keeping.
  Signal term_ended;
  HeartbeatStats heartbeat_stats;

 private:
  void retire_heartbeat();
  void drop_heartbeat();
  void doubt(std::function<void()> clean_up_later);
  void revisit_doubts();

  bool winding_up_ = false;
  std::size_t room_taken_ = 0;
  Timer retire_timer_;
  Timer sweep_timer_;
  Signal::Subscription on_state_;
  std::deque<std::function<void()>> doubts_;
  Evictor::Registry evictors_;
  std::shared_ptr<Heartbeat> heartbeat_;
  std::list<std::unique_ptr<Resident>> residents_;
};

}  // namespace hustings::core
