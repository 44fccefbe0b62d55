#pragma once

#include "recipes/context.hpp"

namespace hustings::core {

/// A contender as an onlooker finds it.
struct Sighting {
  Participant participant;
  Entry entry;
  std::string
      lifeline;  ///< The node that `stat` belongs to, and that goes when the contender does.
  wire::Stat stat;
  std::optional<Companion> companion;
};

struct Survey {
  std::optional<Error> error;
  std::optional<Sighting> leader;
  std::vector<Sighting> standbys;
  std::vector<std::string> warnings;
};

enum class Depth { leader, everyone };

/// Reads the election or lock at `path`, in whatever layout it has.
void survey(Context& context, const std::string& path, Depth depth, const Scope& scope,
            std::function<void(Survey&)> done);

}  // namespace hustings::core
