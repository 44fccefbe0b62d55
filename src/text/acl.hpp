#pragma once

#include <hustings/options.hpp>

namespace hustings::text {

/// Throws Errc::invalid_argument. The message leaves out the id, which may be a password's hash.
void check_acl(const Acl& acl);

}  // namespace hustings::text
