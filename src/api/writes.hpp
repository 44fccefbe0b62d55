// Blocking writes on behalf of the user.
#pragma once

#include "api/hub.hpp"

namespace hustings::detail {

/// Commits one multi and gives its reply, whatever the code. Throws if there is no reply in time,
/// with Errc::unknown_outcome if the request had been sent.
wire::Reply commit(Hub& hub, const std::vector<wire::Op>& ops, core::Resend resend,
                   const Deadline& deadline);

/// Commits one create, after creating any missing parents in `parent_mode`.
wire::Reply create_with_parents(Hub& hub, const wire::Op& op, wire::Mode parent_mode,
                                core::Resend resend, const Deadline& deadline);

/// Throws the error for `op`, unless `code` is `ok`.
void check(Hub& hub, wire::Code code, const wire::Op& op);

}  // namespace hustings::detail
