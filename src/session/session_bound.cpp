#include "session/session_bound.hpp"

namespace hustings::core {

void SessionBound::connected(Instant asked, Duration granted) {
  timeout_ = std::min(timeout_, granted);
  handshake_ = asked;
  noted_.clear();
  forwarded_.reset();
}

void SessionBound::answered(Instant sent, Instant now) {
  // Both rules keep the list short however many requests there are.
  while (noted_.size() > 2 && ripe(noted_[2], now)) noted_.pop_front();
  if (noted_.empty() || now - noted_.back().known >= timeout_ / 32) noted_.push_back({sent, now});
}

void SessionBound::committed(Instant sent, Instant now) {
  if (handshake_) anchor_ = std::exchange(handshake_, std::nullopt);
  confirm(sent);
  if (forwarded_) return;
  for (; !noted_.empty() && ripe(noted_.front(), sent); noted_.pop_front()) {
    forwarded_ = Touch{noted_.front().sent, now};
  }
}

void SessionBound::synced(Instant sent, Instant now) {
  if (now < until()) confirm(sent);
}

void SessionBound::confirm(Instant sent) {
  if (!forwarded_ || sent < forwarded_->known) return;
  anchor_ = forwarded_->sent;
  forwarded_.reset();
}

bool SessionBound::ripe(const Touch& touch, Instant at) const {
  // The leader pings every half tick, and a session is at least two ticks long.
  return at - touch.known >= touch_delay_.value_or(timeout_ / 4 + timeout_ / 32);
}

}  // namespace hustings::core
