#include "recipes/context.hpp"

#include "recipes/late_removal.hpp"
#include "recipes/sweep.hpp"

namespace hustings::core {

Context::Room::Room(Context& context, std::size_t path_bytes)
    : context_(context), bytes_(path_bytes) {
  constexpr std::size_t limit = 2'000'000;  // Servers read up to twice jute.maxbuffer.
  if (context.room_taken_ + bytes_ > limit) {
    throw Error(
        Errc::invalid_argument,
        "too many elections, locks and members for one client: ZooKeeper cannot end a session "
        "whose nodes' paths add up to over 2 MB; use shorter paths or more clients");
  }
  context.room_taken_ += bytes_;
}

Context::Context(Session& session)
    : session(session),
      scheduler(session.scheduler()),
      writes(session),
      removals(session),
      lister(session),
      retire_timer_(scheduler, [this] { retire_heartbeat(); }),
      sweep_timer_(scheduler, [this] { revisit_doubts(); }),
      on_state_(session.state_changed(), sweep_timer_) {}

std::shared_ptr<Heartbeat> Context::heartbeat(const std::string& path) {
  if (!heartbeat_ || heartbeat_->lost()) {
    drop_heartbeat();
    heartbeat_ = std::make_shared<Heartbeat>(session, writes, removals, heartbeat_stats, path);
  }
  return heartbeat_;
}

void Context::retire_heartbeat() {
  if (heartbeat_.use_count() != 1) return;
  // A removal could overtake the create, and so miss the record.
  if (!heartbeat_->answered()) return heartbeat_released();
  drop_heartbeat();
}

void Context::drop_heartbeat() {
  if (heartbeat_ && heartbeat_->in_doubt()) doubt_create(heartbeat_->record());
  heartbeat_.reset();
}

void Context::remove(const std::vector<std::string>& paths, const Scope& scope,
                     std::function<void(Outcome&)> done) {
  Write write{.resend = Resend::always, .optional_from = 0, .done = std::move(done)};
  for (const std::string& path : paths) write.ops.push_back(wire::remove(path));
  removals.submit(std::move(write), scope);
}

void Context::doubt_join(const std::string& path, Key key) {
  doubt([this, path, key] { house<LateSweep>(path, key); });
}

void Context::doubt_create(const std::string& path) {
  doubt([this, path] { house<LateRemoval>(path); });
}

void Context::doubt(std::function<void()> clean_up_later) {
  constexpr std::size_t most_remembered = 64;
  doubts_.emplace_back(std::move(clean_up_later))();
  if (doubts_.size() > most_remembered) doubts_.pop_front();
}

void Context::revisit_doubts() {
  if (session.handshake().session_id == 0) doubts_.clear();
  if (!session.connected() || winding_up_) return;
  for (const auto& clean_up_later : doubts_) clean_up_later();
}

void Context::wind_up() {
  winding_up_ = true;
  session.state_changed().notify();
}

}  // namespace hustings::core
