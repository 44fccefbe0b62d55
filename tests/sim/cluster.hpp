#pragma once

#include "sim/referee.hpp"

namespace hustings::sim {

/// An ensemble, its clients and a referee, with the means to hurt them.
class Cluster : Pinned {
 public:
  enum class Way { out, in, both };

  Cluster(World& world, Ensemble::Options options) : world(world), ensemble(world, options) {}

  Process& start(std::string name, core::Config config) {
    return processes_.emplace_back(world, ensemble, std::move(name), std::move(config));
  }
  std::vector<Process*> living();

  void block(Host& host, Host& other, Way way, Duration duration);
  /// Blocks it from every server.
  void isolate(Host& host, Way way, Duration duration);
  void slow_down(Host& host, Host& other, Way way, Duration slowness, Duration duration);
  void pause(Host& host, Duration duration);
  void cut(const Process& process);

  /// A node or a server-side watch that belongs to a client. Empty if there is none.
  std::string leftover() const;

  World& world;
  Ensemble ensemble;
  Referee referee{world, ensemble};

 private:
  std::vector<Route*> routes(Host& host, Host& other, Way way);

  std::deque<Process> processes_;
};

}  // namespace hustings::sim
