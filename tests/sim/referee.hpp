#pragma once

#include "recipes/contender.hpp"
#include "sim/process.hpp"

namespace hustings::sim {

/// Sessions from here up belong to contenders of other libraries.
inline constexpr std::int64_t first_foreign_session = operator_session + 1;

struct Term {
  Process& process;
  std::string path;
  std::string id;
  core::Grant grant;
  bool shared = false;
  bool deposed = false;
  bool revoked = false;

  /// What Lease::valid() would say at this moment, even if the process is paused.
  bool valid() const { return process.alive() && !revoked && process.clock() < grant.deadline; }
};

/// Holds every term to the promises, in true time and against what the ensemble has committed.
class Referee : Pinned {
 public:
  Referee(World& world, Ensemble& ensemble);

  /// The term is watched until its work has stopped.
  Term& begin(Term term);
  void work_stopped(const Term& term);

  const std::list<Term>& terms() const { return terms_; }
  /// Null unless somebody has a valid lease and has not been asked to stop.
  const Term* leader(std::string_view path) const;

  /// Nothing goes wrong in this run but what operators do, so the promises are stronger.
  bool faultless = false;

 private:
  struct Tokens {
    std::int64_t highest = 0;
    std::int64_t highest_exclusive = 0;
  };

  void check_token(const Term& term);
  void check_foreigners(const Term& term) const;
  void committed(const Request& request, const Tree::Applied& applied) const;

  World& world_;
  Ensemble& ensemble_;
  std::list<Term> terms_;
  std::map<std::string, Tokens> tokens_;
};

}  // namespace hustings::sim
