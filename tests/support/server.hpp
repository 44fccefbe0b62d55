#pragma once

#include <string>
#include <vector>

#include "hustings/testkit/admin.hpp"
#include "hustings/testkit/ensemble.hpp"

namespace hustings::test {

/// One server for the whole test program, started on first use. Tests that use it must leave it
/// running. Its tick is 250 ms and it grants sessions of 500 ms to 60 s, so expiry is quick.
testkit::Ensemble& shared_server();

/// The options of `shared_server`, for tests that need a server of their own.
testkit::EnsembleOptions quick_expiry();

/// A server whose sessions last two minutes whatever is asked for, so none expires in a test.
testkit::EnsembleOptions endless_sessions();

/// An operator's client of `shared_server`.
testkit::Admin& shared_admin();

/// "/Suite.Case-N/node", new on each call. Nothing else is under its parent, so the parent also
/// holds all of the library's records for that path.
std::string unique_path();

/// The data of the ephemeral children of `path`, in queue order: the ids of its contenders.
std::vector<std::string> queue_of(testkit::Admin& admin, const std::string& path);

/// "/a" for "/a/b".
std::string parent_of(const std::string& path);

}  // namespace hustings::test
