#include "sim/nemesis.hpp"

#include <algorithm>

namespace hustings::sim {

Nemesis::Nemesis(Cluster& cluster, Duration scale, std::function<void(const Process&)> restart)
    : cluster_(cluster), world_(cluster.world), scale_(scale), restart_(std::move(restart)) {
  // It needs much luck, so it also gets runs to itself.
  if (world_.chance(10)) {
    faults_.push_back(&Nemesis::lose_touch);
    return;
  }
  for (std::size_t kinds = 1 + world_.below(5); kinds > 0; --kinds) {
    faults_.push_back(world_.one_of<Fault>(
        {&Nemesis::cut_client, &Nemesis::block_client, &Nemesis::isolate_client,
         &Nemesis::black_out, &Nemesis::slow_then_isolate_client, &Nemesis::pause_client,
         &Nemesis::crash_client, &Nemesis::isolate_server, &Nemesis::strand_with_server,
         &Nemesis::slow_server, &Nemesis::pause_server, &Nemesis::crash_server,
         &Nemesis::crash_ensemble, &Nemesis::reset_quorum_links, &Nemesis::lose_touch}));
  }
}

void Nemesis::strike() {
  std::vector<Process*> victims;
  for (const Term& term : cluster_.referee.terms()) {
    if (term.valid()) victims.push_back(&term.process);
  }
  if (victims.empty() || world_.chance(40)) victims = cluster_.living();
  if (victims.empty()) return;
  Process& victim = *world_.pick(victims);
  (this->*world_.pick(faults_))(victim);
}

Duration Nemesis::spell(Duration delay) {
  const Duration duration = world_.up_to(world_.one_of({scale_ / 4, scale_, scale_ * 5 / 2}));
  quiet_at_ = std::max(quiet_at_, world_.now() + delay + duration);
  return duration;
}

Replica& Nemesis::server_for(const Process& victim) {
  const Connection* connection = victim.connection();
  if (connection != nullptr && world_.chance(60)) return static_cast<Replica&>(connection->server);
  Replica* leader = cluster_.ensemble.leader();
  return leader != nullptr && world_.chance(60) ? *leader : world_.pick(cluster_.ensemble.servers);
}

void Nemesis::block_client(Process& victim) {
  Host& server = server_for(victim).host;
  const Way way = any_way();
  cluster_.block(victim.host, server, way, spell());
}

void Nemesis::isolate_client(Process& victim) {
  const Way way = any_way();
  cluster_.isolate(victim.host, way, spell());
}

void Nemesis::black_out(Process&) {
  const Duration duration = spell();
  for (Process* process : cluster_.living()) cluster_.isolate(process->host, Way::both, duration);
}

// The last thing that it hears is stale.
void Nemesis::slow_then_isolate_client(Process& victim) {
  const Way way = any_way();
  const Duration slowness = world_.up_to(victim.session().timeout() / 3);
  const Duration duration = world_.up_to(victim.session().timeout());
  for (Replica& server : cluster_.ensemble.servers) {
    cluster_.slow_down(victim.host, server.host, way, slowness, duration);
  }
  world_.after(duration, [this, &victim, length = spell(duration + slowness)] {
    cluster_.isolate(victim.host, Way::both, length);
  });
}

void Nemesis::pause_client(Process& victim) { cluster_.pause(victim.host, spell()); }

void Nemesis::crash_client(Process& victim) {
  if (!restart_) return;
  world_.trace("FAULT", "{} crashes", victim.host.name);
  victim.crash();
  const wire::Handshake& session = victim.session().handshake();
  if (session.session_id != 0 && world_.chance(50)) {
    cluster_.start("guard",
                   {.timeout = victim.session().config().timeout, .session_to_close = session});
  }
  world_.after(spell(), [this, &victim] { restart_(victim); });
}

void Nemesis::isolate_server(Process& victim) {
  Host& server = server_for(victim).host;
  const Way way = any_way();
  if (world_.chance(75)) return cluster_.isolate(server, way, spell());
  Host& other = world_.pick(cluster_.ensemble.servers).host;
  cluster_.block(server, other, way, spell());
}

// It can reach only a server that has lost the others, which notice at once or not at all.
void Nemesis::strand_with_server(Process& victim) {
  const Replica& stranded = server_for(victim);
  const Duration duration = spell();
  const bool noticed = world_.chance(50);
  for (Replica& server : cluster_.ensemble.servers) {
    if (&server == &stranded) continue;
    cluster_.block(stranded.host, server.host, Way::both, duration);
    cluster_.block(victim.host, server.host, Way::both, duration);
    if (noticed) server.crash({});
  }
}

void Nemesis::slow_server(Process& victim) {
  Host& server = server_for(victim).host;
  const Way way = any_way();
  const Duration slowness = world_.up_to(scale_ / 3);
  const Duration duration = spell(slowness);
  for (Replica& other : cluster_.ensemble.servers) {
    cluster_.slow_down(server, other.host, way, slowness, duration);
  }
}

void Nemesis::pause_server(Process& victim) {
  Host& server = server_for(victim).host;
  cluster_.pause(server, spell());
}

void Nemesis::crash_server(Process& victim) {
  Replica& server = server_for(victim);
  world_.trace("FAULT", "{} crashes", server.host.name);
  server.crash(spell());
}

void Nemesis::crash_ensemble(Process&) {
  world_.trace("FAULT", "every server crashes");
  for (Replica& server : cluster_.ensemble.servers) server.crash(spell());
}

void Nemesis::reset_quorum_links(Process& victim) {
  Replica& server = server_for(victim);
  world_.trace("FAULT", "the quorum links of {} are reset", server.host.name);
  server.reset_links();
}

// The leader's pings reach a follower late, with the commit of a write that the follower passed on
// meanwhile. By then the follower's answers, and the touches in them, no longer get through.
void Nemesis::lose_touch(Process&) {
  const Replica* leader = cluster_.ensemble.leader();
  const auto& terms = cluster_.referee.terms();
  const auto exposed = std::ranges::find_if(terms, [leader](const Term& term) {
    const Connection* connection = term.process.connection();
    return term.valid() && connection != nullptr && &connection->server != leader;
  });
  if (exposed == terms.end() || leader == nullptr) return;
  Process& victim = exposed->process;
  Host& follower = victim.connection()->server.host;
  const Duration timeout = victim.session().timeout();
  const Duration asleep = timeout / 4 + world_.up_to(timeout / 6);
  const Duration awake = 6 * world_.longest_latency;
  cluster_.pause(victim.host, asleep);
  cluster_.block(leader->host, follower, Way::out, asleep + awake);
  quiet_at_ = std::max(quiet_at_, world_.now() + asleep + 2 * awake + timeout);
  world_.after(asleep + awake, [=, this, &victim, &follower] {
    cluster_.isolate(follower, Way::out, timeout);
    world_.after(awake, [=, this, &victim] { cluster_.pause(victim.host, timeout); });
  });
}

}  // namespace hustings::sim
