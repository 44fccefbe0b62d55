#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace hustings::sim {

/// Plays the run that `seed` stands for, and returns the invariant that it broke, if any.
std::optional<std::string> run(std::uint64_t seed, std::string* trace = nullptr);

}  // namespace hustings::sim
