#include "recipes/candidacy.hpp"

#include "recipes/sweep.hpp"
#include "session/errors.hpp"

namespace hustings::core {
namespace {

using wire::Code;

// Long enough for a handover, or a turn at a busy lock, to be over; short beside any timeout.
constexpr Duration settling_time = 25ms;

}  // namespace

Candidacy::Candidacy(Context& context, const Spec& spec, Timer& wake)
    : context_(context),
      spec_(spec),
      wake_(wake),
      key_(Key::draw(context.scheduler)),
      heartbeat_(context.heartbeat(spec.path)),
      companion_node_(companion_path(spec.path, spec.layout, key_)),
      on_heartbeat_(heartbeat_->changed(), wake),
      companion_{.id = spec.id,
                 .heartbeat = heartbeat_->record(),
                 .timeout = context.config().timeout,
                 .token_floor = context.config().token_floor,
                 .lock = spec.lock,
                 .data = spec.data} {}

void Candidacy::advance() {
  if (leaving_) return begin_release();
  if (const auto reason = heartbeat_->lost()) {
    if (const auto fault = heartbeat_->fault_for(spec_.path)) fail(*fault);
    lose(*reason);
  }
  if (lost_ || fault_) return;
  if (phase_ == Phase::awaiting_record && heartbeat_->ready()) join();
  if (phase_ != Phase::joined) return;
  step();
  tend_companion();
}

void Candidacy::join() {
  phase_ = Phase::joining;
  // The companion's name is unique, so a second copy of this write fails instead of queueing twice.
  Write join{.ops = {wire::check(record()),
                     wire::create(companion_node_, companion_.encode(), wire::Mode::ephemeral)},
             .apart = spec_.path,
             .done = [this](Outcome& outcome) { join_answered(outcome); }};
  extend_join(join);
  write(std::move(join));
}

void Candidacy::join_answered(Outcome& outcome) {
  join_in_doubt_ = outcome.resent;
  if (outcome.code == Code::ok) {
    phase_ = Phase::joined;
    czxid_ = outcome.zxid;
    return joined(&outcome);
  }
  if (outcome.code == Code::node_exists && outcome.failed_path == companion_node_) {
    context_.session.send(wire::read(wire::Opcode::exists, companion_node_, false), Resend::always,
                          scope_, [this](const wire::Reply& reply) {
                            if (leaving_ || !readable(reply, companion_node_)) return;
                            if (reply.code == Code::no_node) return lose(Reason::node_deleted);
                            phase_ = Phase::joined;
                            czxid_ = reply.stat.czxid;
                            joined(nullptr);
                            wake_.soon();
                          });
    return;
  }
  phase_ = Phase::absent;
  if (outcome.code == Code::no_children_for_ephemerals && spec_.layout != Layout::race) {
    return fail(Error(Errc::layout_conflict,
                      fmt::format("{} or a node above it is ephemeral, as in the race layout; use "
                                  "the race layout or another path",
                                  spec_.path)));
  }
  absorb(outcome);
}

void Candidacy::hold(std::int64_t since_ms) {
  companion_.since_ms = since_ms;
  held_since_ = context_.now();
  wake_.by(*held_since_ + settling_time);
}

bool Candidacy::holder_settled() {
  holder_settled_ =
      holder_settled_ ||
      (held_since_ && reached(*held_since_ + settling_time + context_.population() * 300us));
  return holder_settled_;
}

// Keeps the stored companion equal to the wanted one, and reads requests to step down from it.
void Candidacy::tend_companion() {
  if (spec_.lock) return;
  if (!companion_watch_) {
    if (companion_.data == spec_.data && !holder_settled()) return;
    companion_watch_.emplace(context_.session.watches(), companion_node_, Watch::Options{},
                             [this](const wire::Reply& reply) {
                               if (!readable(reply, companion_node_)) return;
                               if (reply.code == Code::no_node) return lose(Reason::node_deleted);
                               stored_ = Companion::decode(reply.data);
                               stored_version_ = reply.stat.version;
                               wake_.soon();
                             });
  }
  if (!companion_watch_->current() || unanswered_writes_ > 0) return;
  companion_.data = spec_.data;
  companion_.step_down = asked_to_step_down();
  if (stored_ == companion_) return;
  write({.ops = {wire::set_data(companion_node_, companion_.encode(), stored_version_)},
         .done = [this](const Outcome& outcome) {
           if (outcome.code != Code::bad_version) absorb(outcome);
         }});
}

void Candidacy::leave() {
  leaving_ = true;
  demand_.reset();
  companion_watch_.reset();
  begin_release();
}

void Candidacy::begin_release() {
  if (unanswered_writes_ > 0 || phase_ == Phase::removing || phase_ == Phase::released) return;
  const Phase phase = std::exchange(phase_, Phase::removing);
  scope_.reset();
  if (phase == Phase::joined) return remove_nodes();
  if (!join_in_doubt_) return removed({});
  sweep(context_, spec_.path, key_, scope_, [this](const Outcome& outcome) { removed(outcome); });
}

void Candidacy::removed(const Outcome& outcome) {
  if (outcome.error && outcome.code != Code::no_node) {
    // The user may have let go of the recipe by now, so the client hears of it too.
    context_.session.outbox().report(*outcome.error);
    fault_ = outcome.error;
  }
  if (join_in_doubt_) context_.doubt_join(spec_.path, key_);
  phase_ = Phase::released;
  wake_.soon();
}

void Candidacy::write(Write write) {
  ++unanswered_writes_;
  write.done = [this, done = std::move(write.done)](Outcome& outcome) {
    --unanswered_writes_;
    wake_.soon();
    done(outcome);
  };
  context_.writes.submit(std::move(write), scope_);
}

void Candidacy::absorb(const Outcome& outcome) {
  if (outcome.code == Code::ok) return;
  if (outcome.code == Code::session_expired) return lose(Reason::session_expired);
  if (outcome.code != Code::no_node) return fail(*outcome.error);
  if (outcome.failed_path == record()) return heartbeat_->found_missing();
  lose(Reason::node_deleted);
}

void Candidacy::evicted_predecessor(const Outcome& outcome) {
  if (outcome.code == Code::ok || outcome.code == Code::no_node) return;
  context_.session.outbox().log(LogLevel::warning, "{}; waiting for its session to expire",
                                outcome.error->what());
}

bool Candidacy::readable(const wire::Reply& reply, const std::string& path) {
  if (reply.code == Code::ok || reply.code == Code::no_node) return true;
  fail(error_for(reply.code, wire::Opcode::get_data, path, context_.config()));
  return false;
}

bool Candidacy::admit(const Line& line) {
  if (const auto error = line.error ? line.error : line.conflict(spec_.path, spec_.layout)) {
    fail(*error);
    return false;
  }
  if (!std::exchange(admitted_, true)) unsettle();
  return true;
}

void Candidacy::lose(Reason reason) {
  if (lost_) return;
  lost_ = heartbeat_->lost().value_or(reason);
  wake_.soon();
}

void Candidacy::fail(const Error& error) {
  if (fault_ || leaving_) return;
  fault_ = error;
  wake_.soon();
}

void Candidacy::set_beating(bool beating) {
  if (!beating) return demand_.reset();
  if (!demand_ && !leaving_) demand_.emplace(*heartbeat_, wake_);
}

void Candidacy::unsettle() { settled_at_ = context_.now() + settling_time; }

bool Candidacy::reached(Instant when) {
  if (context_.now() >= when) return true;
  wake_.by(when);
  return false;
}

}  // namespace hustings::core
