// Gathers settings: flags beat the environment, which beats the config file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "settings/settings.hpp"
#include "subcommands/subcommands.hpp"

namespace hustings::cli {

struct Invocation {
  const Subcommand& subcommand;
  Settings settings;
  std::vector<std::string> warnings;
};

/// Empty once it has printed the help or the version. It wipes secrets from the environment, so
/// call it before any thread or process starts.
std::optional<Invocation> read_invocation(std::vector<std::string> words);

}  // namespace hustings::cli
