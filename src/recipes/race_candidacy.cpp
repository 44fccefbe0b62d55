#include "recipes/race_candidacy.hpp"

#include "text/path.hpp"
#include "text/unicode.hpp"

namespace hustings::core {
namespace {

using wire::Code;

// A winner writes the master once, so that a delete at this version spares a foreign successor.
constexpr std::int32_t own_master_version = 1;

bool is_accident(Reason reason) {
  return reason == Reason::lease_expired || reason == Reason::session_expired ||
         reason == Reason::evicted || reason == Reason::node_deleted;
}

}  // namespace

void RaceCandidacy::joined(const Outcome*) {
  const auto check_master_then_line = [this](const wire::Reply& reply) {
    if (!readable(reply, spec_.path)) return;
    context_.lister.list(spec_.path, scope_, [this, reply](const Line& line) {
      if (!line.conflict(spec_.path, spec_.layout)) saw_master(reply);
      if (!fault() && admit(line)) start_watching();
    });
  };
  context_.session.send(wire::read(wire::Opcode::get_data, spec_.path, false), Resend::always,
                        scope_, check_master_then_line);
}

void RaceCandidacy::start_watching() {
  // Each read sets its watch, whether or not the node exists, so no deletion slips between the two.
  Watches& watches = context_.session.watches();
  const Watch::Options options{.await_creation = true};
  master_watch_.emplace(watches, spec_.path, options,
                        [this](const wire::Reply& reply) { saw_master(reply); });
  winner_watch_.emplace(watches, winner_path(spec_.path), options,
                        [this](const wire::Reply& reply) { saw_winner(reply); });
}

void RaceCandidacy::saw_master(const wire::Reply& reply) {
  if (!readable(reply, spec_.path)) return;
  wake_.soon();
  master_ = reply.code == Code::ok ? std::optional(reply.stat) : std::nullopt;
  if (!master_ || master_->ephemeral_owner != 0) return;
  const bool queue_parent = reply.data.empty() && master_->child_version != 0;
  if (!queue_parent || (master_->czxid < czxid_ && !memory_.saw_leader)) {
    fail(Error(
        Errc::layout_conflict,
        fmt::format("{} is not ephemeral, so nobody can win a race for it; if a queue used it, "
                    "use that layout (latch by default), or else delete it",
                    spec_.path)));
  }
}

void RaceCandidacy::saw_winner(const wire::Reply& reply) {
  if (!readable(reply, winner_path(spec_.path))) return;
  wake_.soon();
  if (winner_ && winner_->czxid == reply.stat.czxid) return;
  vigil_.reset();
  winner_.reset();
  if (reply.code != Code::ok) return;
  const auto companion = Companion::decode(reply.data);
  winner_ = {companion, companion ? Key::parse(companion->key) : std::nullopt, reply.stat.czxid};
  if (winner_->key != key_) return;
  // This is how it learns of a win whose reply was lost.
  won_ = true;
  czxid_ = winner_->czxid;
}

void RaceCandidacy::step() {
  if (!master_watch_) return;
  set_beating(won_);
  if (!master_watch_->current() || !winner_watch_->current()) return;
  if (won_) {
    master_lost_ = !master_ || master_->czxid != czxid_;
    if (master_lost_ || !winner_ || winner_->key != key_) lose(Reason::node_deleted);
  } else if (master_ && master_->ephemeral_owner == 0) {
    clear_queue_parent();
  } else if (master_ || winner_) {
    stand_by();
  } else if (!racing_) {
    if (!race_at_) race_at_ = context_.now() + delay();
    if (reached(*race_at_)) race();
  }
}

// A queue contender that came between two terms made the path a container. It withdraws, being the
// younger, but the server would take a minute to sweep what it leaves.
void RaceCandidacy::clear_queue_parent() {
  if (!reached(clear_at_) || std::exchange(clearing_, true)) return;
  const auto cleared = [this](const Outcome& outcome) {
    const bool changed = outcome.code == Code::not_empty || outcome.code == Code::bad_version ||
                         outcome.code == Code::no_children_for_ephemerals;
    if (!changed) absorb(outcome);
    clearing_ = false;
    clear_at_ = context_.now() + 100ms;
    wake_.soon();
  };
  context_.lister.list(spec_.path, scope_, [this, cleared](const Line& line) {
    if (!admit(line) || !master_ || master_->ephemeral_owner != 0) return cleared({});
    // A master can have no child, so this spares one that has taken the container's place
    // meanwhile.
    const std::string probe = text::child_of(spec_.path, key_.hex());
    context_.removals.submit({.ops = {wire::create(probe, {}, wire::Mode::ephemeral),
                                      wire::remove(probe), wire::remove(spec_.path, 0)},
                              .done = cleared},
                             scope_);
  });
}

void RaceCandidacy::stand_by() {
  memory_ = {.saw_leader = true};
  race_at_.reset();
  if (!winner_ || !winner_->key) return;
  if (!vigil_) vigil_.emplace(context_, *winner_->companion, wake_);
  if (!vigil_->evictor->done() || std::exchange(vigil_->removing, true)) return;
  const bool has_master = master_ && master_->czxid == winner_->czxid;
  unseat(*winner_->key, has_master ? std::optional(master_->version) : std::nullopt,
         [this](const Outcome& outcome) { evicted_predecessor(outcome); });
}

Duration RaceCandidacy::delay() const {
  if (!memory_.own_term) return memory_.saw_leader ? spec_.race.delay : 0ms;
  if (is_accident(*memory_.own_term)) return spec_.race.exempt_last_leader ? 0ms : spec_.race.delay;
  // One that gave the role up lets the others go first.
  return spec_.race.delay + 100ms;
}

void RaceCandidacy::race() {
  racing_ = true;
  Companion winner = companion();
  winner.key = key_.hex();
  winner.data.clear();
  const std::string name =
      spec_.race.java_serialized ? text::to_java_serialized(spec_.id) : spec_.id;
  write({.ops = {wire::check(record()), wire::check(companion_node()),
                 wire::create(winner_path(spec_.path), winner.encode(), wire::Mode::ephemeral),
                 wire::create(spec_.path, name, wire::Mode::ephemeral),
                 wire::set_data(spec_.path, name)},
         .apart = spec_.path,
         .done = [this](const Outcome& outcome) {
           racing_ = false;
           win_in_doubt_ = win_in_doubt_ || outcome.resent;
           if (outcome.code == Code::node_exists) return;
           if (outcome.code != Code::ok) return absorb(outcome);
           won_ = true;
           czxid_ = outcome.zxid;
         }});
}

// The companion's name is unique and it goes in the same commit, so the winner node is that
// candidacy's own, however late or often this is sent.
void RaceCandidacy::unseat(Key key, std::optional<std::int32_t> master_version,
                           std::function<void(Outcome&)> done) {
  Write write{.ops = {wire::remove(companion_path(spec_.path, Layout::race, key)),
                      wire::remove(winner_path(spec_.path))},
              .resend = Resend::always,
              .optional_from = 1,
              .done = std::move(done)};
  if (master_version) write.ops.push_back(wire::remove(spec_.path, *master_version));
  context_.removals.submit(std::move(write), scope_);
}

void RaceCandidacy::remove_nodes() {
  master_watch_.reset();
  winner_watch_.reset();
  vigil_.reset();
  const auto done = [this](const Outcome& outcome) { removed(outcome); };
  if (won_) {
    return unseat(key_, master_lost_ ? std::nullopt : std::optional(own_master_version),
                  [this](const Outcome& outcome) { remove_rewritten_master(outcome); });
  }
  if (!win_in_doubt_) return context_.remove({companion_node()}, scope_, done);
  win_in_doubt_ = false;
  context_.session.send(wire::read(wire::Opcode::get_data, winner_path(spec_.path), false),
                        Resend::always, scope_, [this](const wire::Reply& reply) {
                          saw_winner(reply);
                          remove_nodes();
                        });
}

// If somebody wrote to the master, the release spared it, and it would block the race for good.
void RaceCandidacy::remove_rewritten_master(const Outcome& release) {
  if (release.error) return removed(release);
  context_.session.send(
      wire::read(wire::Opcode::exists, spec_.path, false), Resend::always, scope_,
      [this](const wire::Reply& master) {
        if (master.code != Code::ok || master.stat.czxid != czxid_) return removed({});
        context_.removals.submit(
            {.ops = {wire::remove(spec_.path, master.stat.version)},
             .resend = Resend::always,
             .optional_from = 0,
             .done = [this](const Outcome& again) { remove_rewritten_master(again); }},
            scope_);
      });
}

std::vector<std::shared_ptr<Evictor>> RaceCandidacy::evictors() const {
  if (!vigil_) return {};
  return {vigil_->evictor};
}

}  // namespace hustings::core
