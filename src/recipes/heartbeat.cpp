#include "recipes/heartbeat.hpp"

#include <algorithm>

#include "recipes/naming.hpp"
#include "session/errors.hpp"
#include "text/path.hpp"

namespace hustings::core {
namespace {

constexpr std::string_view record_data = R"({"format":1})";

}  // namespace

Heartbeat::Heartbeat(Session& session, Batcher& writes, Batcher& removals, HeartbeatStats& stats,
                     const std::string& path)
    : session_(session),
      removals_(removals),
      stats_(stats),
      record_(heartbeat_path(path, Key::draw(session.scheduler()))),
      epoch_(session.epoch()),
      timer_(session.scheduler(), [this] { tick(); }),
      on_state_(session.state_changed(), timer_),
      on_bound_(session.bound_changed(), timer_),
      last_sent_(session.scheduler().now()) {
  const auto created = [this](const Outcome& outcome) {
    // After a resend, a stalled copy of the create could bring the record back once it is deleted.
    in_doubt_ = outcome.resent;
    if (outcome.resent || outcome.code == wire::Code::session_expired) {
      return lose(Reason::session_expired);
    }
    if (outcome.error) {
      fault_ = outcome.error;
      return lose(Reason::failed);
    }
    ready_ = true;
    acknowledged_ = last_sent_;
    changed_.notify();
    timer_.soon();
  };
  writes.submit({.ops = {wire::create(record_, std::string(record_data), wire::Mode::ephemeral)},
                 .done = created},
                scope_);
}

Heartbeat::~Heartbeat() {
  removals_.submit({.ops = {wire::remove(record_)}, .resend = Resend::always, .optional_from = 0},
                   scope_);
}

std::optional<Reason> Heartbeat::lost() const {
  if (!lost_ && session_.epoch() != epoch_) return Reason::session_expired;
  return lost_;
}

std::optional<Error> Heartbeat::fault_for(const std::string& path) const {
  if (!fault_) return std::nullopt;
  return ready_ || text::parent_of(record_) == records_path(path) ? fault_ : std::nullopt;
}

Instant Heartbeat::deadline() const {
  if (!ready_ || lost()) return {};
  return std::min(acknowledged_ + less_drift(session_.timeout()), session_.bound().until());
}

void Heartbeat::tick() {
  if (std::exchange(announced_, deadline()) != deadline()) extended_.notify();
  if (!ready_ || lost() || in_flight_ || !session_.connected() || !extended_.has_subscribers())
    return;
  const Instant now = session_.scheduler().now();
  // The first leases after a spell of mere pings rest on an old touch, and the next beat must come
  // before even the longest wind-down begins.
  const Duration twelfth = session_.timeout() / 12;
  const Instant due =
      std::clamp(deadline() - 5 * twelfth, last_sent_ + twelfth, last_sent_ + 2 * twelfth);
  if (now < due && !session_.bound().only_a_write_would_extend(now)) return timer_.by(due);
  beat();
}

void Heartbeat::beat() {
  in_flight_ = true;
  last_sent_ = session_.scheduler().now();
  const auto replied = [this](const wire::Reply& reply) {
    in_flight_ = false;
    timer_.soon();
    if (reply.code == wire::Code::ok) {
      acknowledged_ = last_sent_;
      stats_.latency = session_.scheduler().now() - last_sent_;
      ++stats_.count;
    } else if (reply.code == wire::Code::no_node) {
      found_missing();
    } else if (reply.code != wire::Code::connection_loss) {
      fault_ = error_for(reply.code, wire::Opcode::set_data, record_, session_.config());
      lose(Reason::failed);
    }
  };
  session_.send_urgent(wire::write(wire::set_data(record_, std::string(record_data))), scope_,
                       replied);
}

void Heartbeat::lose(Reason reason) {
  if (!lost()) lost_ = reason;
  changed_.notify();
}

}  // namespace hustings::core
