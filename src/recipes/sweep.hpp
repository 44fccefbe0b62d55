#pragma once

#include "recipes/context.hpp"

namespace hustings::core {

/// Every node that a Hustings contender may have, given the queue node that it had when last seen.
std::vector<std::string> nodes_of(std::string_view path, const Entry& entry);

/// Finds and removes whatever a finished candidacy left, when its node's name never came back.
void sweep(Context& context, const std::string& path, Key key, const Scope& scope,
           const std::function<void(Outcome&)>& done);

/// Sweeps once more after a timeout. A server may still hold the first copy of a join that was
/// resent, and commit it after the release.
class LateSweep : public Resident {
 public:
  LateSweep(Context& context, std::string path, Key key);

 private:
  Scope scope_;
  Timer timer_;
};

}  // namespace hustings::core
