#pragma once

#include <functional>
#include <memory>

namespace hustings::runtime {

/// Threads for work that may block: callbacks, name lookups and Kerberos. A task never waits for
/// another to finish, because the pool grows whenever all its threads are busy. It shrinks when
/// idle.
class Pool {
 public:
  Pool();
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  /// Joins the idle threads. Busy ones finish the queue and then end by themselves.
  ~Pool();

  /// `task` must not throw.
  void post(std::function<void()> task);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace hustings::runtime
