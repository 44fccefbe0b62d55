#include <hustings/hustings.hpp>
#include <iostream>

void show(const hustings::LeaderView& view) {
  if (view.leader) {
    std::cerr << view.leader->id << " leads at " << view.leader->data << '\n';
  } else {
    std::cerr << (view.known ? "no leader" : "cannot reach ZooKeeper") << '\n';
  }
}

int main(int argc, char** argv) {
  hustings::Client client({.servers = argc > 1 ? argv[1] : "zk1,zk2,zk3"});
  const hustings::LeaderObserver observer(client, "/billing/leader", {.on_change = show});
  std::cin.get();
}
