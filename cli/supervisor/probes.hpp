#pragma once

#include <hustings/client.hpp>

#include <memory>
#include <thread>

#include "guard/plan.hpp"
#include "settings/settings.hpp"
#include "supervisor/standing.hpp"

namespace httplib {
class Server;
}

namespace hustings::cli {

/// Serves /metrics, /live, /ready and /leader on the `--listen` address.
class Probes {
 public:
  /// Throws if it cannot listen.
  Probes(const Settings& settings, const Plan& plan, const Standing& standing,
         const Client& client);
  ~Probes();

 private:
  std::unique_ptr<httplib::Server> server_;
  std::jthread thread_;
};

}  // namespace hustings::cli
