#pragma once

#include "session/session.hpp"

namespace hustings::core {

/// Reads many nodes in few requests, and gives one result for each path, in order. With no paths it
/// calls `done` at once.
void read_all(Session& session, const std::vector<std::string>& paths, const Scope& scope,
              std::function<void(std::vector<wire::Result>&)> done);

}  // namespace hustings::core
