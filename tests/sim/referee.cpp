#include "sim/referee.hpp"

#include "text/path.hpp"

namespace hustings::sim {

Referee::Referee(World& world, Ensemble& ensemble) : world_(world), ensemble_(ensemble) {
  ensemble.on_commit = [this](const Request& request, const Tree::Applied& applied) {
    committed(request, applied);
  };
}

Term& Referee::begin(Term term) {
  world_.trace(term.id, "ELECTED at {} with token {}{}", term.path, term.grant.token,
               term.shared ? ", to read" : "");
  for (const Term& other : terms_) {
    if (other.path != term.path || (other.shared && term.shared)) continue;
    require(!other.valid(), "overlap: {} is elected while {} has a valid lease", term.id, other.id);
    require(!faultless, "early start: {} is elected before the work of {} has stopped", term.id,
            other.id);
  }
  require(ensemble_.truth().find(term.grant.companion_node) != nullptr,
          "unguarded lease: {} is elected without a companion", term.id);
  check_token(term);
  check_foreigners(term);
  return terms_.emplace_back(std::move(term));
}

void Referee::work_stopped(const Term& term) {
  world_.trace(term.id, "has stopped its work at {}", term.path);
  terms_.remove_if([&term](const Term& each) { return &each == &term; });
}

const Term* Referee::leader(std::string_view path) const {
  for (const Term& term : terms_) {
    if (term.path == path && term.valid() && !term.deposed) return &term;
  }
  return nullptr;
}

void Referee::check_token(const Term& term) {
  Tokens& tokens = tokens_[term.path];
  const std::int64_t token = term.grant.token;
  const std::int64_t floor = term.shared ? tokens.highest_exclusive : tokens.highest;
  require(token > floor, "falling token: {} has {} after {}", term.id, token, floor);
  tokens.highest = std::max(tokens.highest, token);
  if (!term.shared) tokens.highest_exclusive = token;
}

void Referee::check_foreigners(const Term& term) const {
  const Tree& tree = ensemble_.truth();
  for (const std::string& name : tree.children(term.path)) {
    const wire::Stat& stat = tree.find(text::child_of(term.path, name))->stat;
    if (stat.ephemeral_owner < first_foreign_session || stat.czxid > term.grant.token) continue;
    require(term.shared && core::parse_node_name(name)->shared,
            "overlap: {} is elected while the foreign {} is ahead", term.id, name);
  }
}

// Whoever is next may lead the moment a companion goes, so this is an overlap that needs no luck.
void Referee::committed(const Request& request, const Tree::Applied& applied) const {
  for (const auto& [change, path, owner] : applied.mutations) {
    const char* verb = change == Change::created   ? "creates"
                       : change == Change::deleted ? "deletes"
                                                   : "writes";
    world_.trace("commit", "{}: session {:#x} {} {}", request.zxid, request.session, verb, path);
    if (change != Change::deleted) continue;
    require(owner < first_foreign_session || request.session >= operator_session,
            "trespass: session {:#x} deleted the foreign {}", request.session, path);
    for (const Term& term : terms_) {
      require(term.grant.companion_node != path || !term.valid(),
              "unguarded lease: the companion of {} is gone while its lease is valid", term.id);
    }
  }
}

}  // namespace hustings::sim
