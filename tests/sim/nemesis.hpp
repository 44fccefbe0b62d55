#pragma once

#include "sim/cluster.hpp"

namespace hustings::sim {

/// Strikes at random, but mostly at whoever holds a lease and at its server. Each run draws only a
/// few kinds of fault, so that they meet in combinations that a mix of all would drown.
class Nemesis : Pinned {
 public:
  /// Faults last about `scale`. Without `restart`, no client crashes.
  Nemesis(Cluster& cluster, Duration scale, std::function<void(const Process&)> restart);

  void strike();
  /// When the last fault so far is over.
  Time quiet_at() const { return quiet_at_; }

 private:
  using Fault = void (Nemesis::*)(Process&);
  using Way = Cluster::Way;

  void cut_client(Process& victim) { cluster_.cut(victim); }
  void block_client(Process& victim);
  void isolate_client(Process& victim);
  void black_out(Process& victim);
  void slow_then_isolate_client(Process& victim);
  void pause_client(Process& victim);
  void crash_client(Process& victim);
  void isolate_server(Process& victim);
  void strand_with_server(Process& victim);
  void slow_server(Process& victim);
  void pause_server(Process& victim);
  void crash_server(Process& victim);
  void crash_ensemble(Process& victim);
  void reset_quorum_links(Process& victim);
  void lose_touch(Process& victim);

  Replica& server_for(const Process& victim);
  Way any_way() { return world_.one_of({Way::both, Way::both, Way::in, Way::out}); }
  /// Draws how long a fault that starts after `delay` lasts.
  Duration spell(Duration delay = {});

  Cluster& cluster_;
  World& world_;
  const Duration scale_;
  const std::function<void(const Process&)> restart_;
  std::vector<Fault> faults_;
  Time quiet_at_{};
};

}  // namespace hustings::sim
