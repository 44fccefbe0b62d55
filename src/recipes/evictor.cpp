#include "recipes/evictor.hpp"

#include "session/errors.hpp"
#include "text/unicode.hpp"

namespace hustings::core {

using wire::Code;

std::shared_ptr<Evictor> Evictor::share(Session& session, Registry& registry,
                                        const Companion& owner) {
  std::weak_ptr<Evictor>& slot = registry[owner.heartbeat];
  auto evictor = slot.lock();
  if (!evictor) slot = evictor = std::make_shared<Evictor>(session, registry, owner);
  return evictor;
}

Evictor::Evictor(Session& session, Registry& registry, const Companion& owner)
    : session_(session),
      registry_(registry),
      record_(owner.heartbeat),
      owner_(owner.id),
      timeout_(owner.timeout),
      timer_(session.scheduler(), [this] { evict(); }) {
  watch();
}

void Evictor::watch() {
  caught_up_in_epoch_ = session_.epoch();
  watch_.emplace(session_.watches(), record_, Watch::Options{},
                 [this](const wire::Reply& reply) { saw(reply); });
}

// A new local session may be on a server that has not yet seen the record's creation.
void Evictor::confirm_absence() {
  const std::array check{wire::check(record_)};
  session_.send(wire::multi(check, {}), Resend::always, scope_, [this](const wire::Reply& reply) {
    reply.code == Code::ok ? watch() : conclude(reply.code, wire::Opcode::check);
  });
}

void Evictor::saw(const wire::Reply& reply) {
  if (reply.code == Code::no_node && session_.epoch() != caught_up_in_epoch_)
    return confirm_absence();
  if (reply.code != Code::ok) return conclude(reply.code, wire::Opcode::get_data);
  // Reading the same version again in a new session does not restart the count.
  if (seen_ && seen_->mzxid == reply.stat.mzxid) return;
  seen_ = reply.stat;
  scope_.reset();
  timer_.cancel();
  // After 2^32 heartbeats the version is the wildcard, which would delete a live record.
  if (seen_->version != wire::any_version) timer_.by(session_.scheduler().now() + timeout_);
}

void Evictor::evict() {
  session_.send(wire::write(wire::remove(record_, seen_->version)), Resend::always, scope_,
                [this](const wire::Reply& reply) {
                  if (reply.code == Code::ok) {
                    session_.outbox().log(LogLevel::warning, "evicted {}, which had gone silent",
                                          text::quote(owner_));
                  }
                  if (reply.code != Code::bad_version) conclude(reply.code, wire::Opcode::remove);
                });
}

void Evictor::conclude(Code code, wire::Opcode opcode) {
  timer_.cancel();
  if (code == Code::ok || code == Code::no_node) {
    done_ = true;
    return finished_.notify();
  }
  session_.outbox().log(
      LogLevel::warning, "{}; if {} dies, failover waits for its session to expire",
      error_for(code, opcode, record_, session_.config()).what(), text::quote(owner_));
}

}  // namespace hustings::core
