#pragma once

#include <deque>
#include <optional>
#include <utility>

#include "session/scheduler.hpp"

namespace hustings::core {

/// Two clocks may differ in rate by 1%. A lease gives up twice that.
constexpr Duration less_drift(Duration duration) { return duration - duration / 50; }

/// The instant before which the ensemble cannot expire the session.
///
/// Only the ensemble's leader expires sessions, and a follower tells it of a client's requests
/// ("touches") only when the leader next pings. So a touch counts after three steps, all on one
/// connection:
///  1. a request is answered, so the follower has noted the touch;
///  2. a write sent a touch delay later commits. Its commit came behind a ping from the leader, so
///     the follower has sent the touch on;
///  3. a later request comes back from the leader, which has therefore read the touch, and shows
///     that the session was still open.
/// A handshake touches the leader directly, and needs only a commit to show that it was the leader.
class SessionBound {
 public:
  explicit SessionBound(std::optional<Duration> touch_delay) : touch_delay_(touch_delay) {}

  void connected(Instant asked, Duration granted);
  void answered(Instant sent, Instant now);
  void committed(Instant sent, Instant now);
  /// A sync gives no verdict on the session, so it is step 3 only while the bound still holds.
  void synced(Instant sent, Instant now);

  /// The clock's epoch if nothing is known.
  Instant until() const { return anchor_ ? *anchor_ + less_drift(timeout_) : Instant{}; }

  bool sync_would_extend(Instant now) const { return forwarded_ && now < until(); }
  bool only_a_write_would_extend(Instant now) const {
    return handshake_ || (forwarded_ && now >= until());
  }

 private:
  struct Touch {
    Instant sent;
    Instant known;  ///< When its latest step was seen to be done.
  };

  bool ripe(const Touch& touch, Instant at) const;
  void confirm(Instant sent);

  std::optional<Duration> touch_delay_;
  Duration timeout_ = Duration::max();  ///< The smallest that was ever granted.
  std::optional<Instant> anchor_;
  std::optional<Instant> handshake_;
  std::deque<Touch> noted_;
  std::optional<Touch> forwarded_;
};

}  // namespace hustings::core
