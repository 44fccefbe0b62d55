#pragma once

#include "session/config.hpp"

namespace hustings::core {

/// The user's error for a failed operation. A denial names the operation, the path and the
/// identity.
Error error_for(wire::Code code, wire::Opcode opcode, std::string_view path, const Config& config);

}  // namespace hustings::core
