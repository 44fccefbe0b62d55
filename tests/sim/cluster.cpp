#include "sim/cluster.hpp"

namespace hustings::sim {
namespace {

std::string_view arrow(Cluster::Way way) {
  return way == Cluster::Way::both ? "<->" : way == Cluster::Way::out ? "->" : "<-";
}

}  // namespace

std::vector<Process*> Cluster::living() {
  std::vector<Process*> found;
  for (Process& process : processes_) {
    if (process.alive() && !process.actors().empty()) found.push_back(&process);
  }
  return found;
}

std::vector<Route*> Cluster::routes(Host& host, Host& other, Way way) {
  std::vector<Route*> found;
  if (way != Way::in) found.push_back(&world.route(host, other));
  if (way != Way::out) found.push_back(&world.route(other, host));
  return found;
}

void Cluster::block(Host& host, Host& other, Way way, Duration duration) {
  if (&host == &other) return;
  world.trace("FAULT", "{} {} {} is blocked for {:.3f}s", host.name, arrow(way), other.name,
              seconds(duration));
  for (Route* route : routes(host, other, way)) {
    route->blocked_until = std::max(route->blocked_until, world.now() + duration);
  }
}

void Cluster::isolate(Host& host, Way way, Duration duration) {
  for (Replica& server : ensemble.servers) block(host, server.host, way, duration);
}

void Cluster::slow_down(Host& host, Host& other, Way way, Duration slowness, Duration duration) {
  if (&host == &other) return;
  world.trace("FAULT", "{} {} {} is {:.3f}s slower for {:.3f}s", host.name, arrow(way), other.name,
              seconds(slowness), seconds(duration));
  for (Route* route : routes(host, other, way)) {
    route->slowness = slowness;
    route->slow_until = world.now() + duration;
  }
}

void Cluster::pause(Host& host, Duration duration) {
  world.trace("FAULT", "{} is paused for {:.3f}s", host.name, seconds(duration));
  host.paused_until = std::max(host.paused_until, world.now() + duration);
}

void Cluster::cut(const Process& process) {
  Connection* connection = process.connection();
  if (connection == nullptr) return;
  world.trace("FAULT", "the connection of {} is reset", process.host.name);
  connection->server.close(*connection);
}

std::string Cluster::leftover() const {
  for (const auto& [path, node] : ensemble.truth().nodes()) {
    if (node.stat.ephemeral_owner != 0) return "the node " + path;
  }
  for (const Replica& server : ensemble.servers) {
    for (const ConnectionPtr& each : server.connections()) {
      for (const auto* watches : {&each->data_watches, &each->child_watches}) {
        if (!watches->empty()) return each->client.name + "'s watch on " + *watches->begin();
      }
    }
  }
  return {};
}

}  // namespace hustings::sim
