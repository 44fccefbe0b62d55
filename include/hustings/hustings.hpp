// Leader election, locks and barriers on Apache ZooKeeper 3.6 or later.
//
// These rules hold throughout.
//
// Threads. Every method may be called from any thread unless it says otherwise. Callbacks run on
// the client's threads, or within stop(), with no library lock held. Those of one object run in
// order and never overlap; those of different objects may. None runs after its owner is destroyed.
//
// Errors. Bad options and misuse throw Error at once. Recipes absorb connection loss and session
// expiry. A fault that retrying cannot mend is thrown by blocking calls and given to `on_error`:
// the recipe's own if it has one, or else the client's.
//
// Paths are absolute and lie within the client's chroot. A recipe at PATH keeps its own records
// under PATH.hustings.
#pragma once

#include <hustings/barrier.hpp>
#include <hustings/client.hpp>
#include <hustings/election.hpp>
#include <hustings/error.hpp>
#include <hustings/group.hpp>
#include <hustings/lease.hpp>
#include <hustings/line.hpp>
#include <hustings/lock.hpp>
#include <hustings/node.hpp>
#include <hustings/observer.hpp>
#include <hustings/options.hpp>
#include <hustings/text.hpp>
#include <hustings/ticket.hpp>
#include <hustings/wait.hpp>
