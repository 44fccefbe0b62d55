#include <hustings/hustings.hpp>
#include <iostream>

void show(const hustings::Members& members) {
  for (const auto& [id, address] : members) std::cerr << id << " is at " << address << '\n';
}

int main(int argc, char** argv) {
  hustings::Client client({.servers = argc > 1 ? argv[1] : "zk1,zk2,zk3", .crash_guard = true});
  hustings::Group servers(client, "/servers", {.on_change = show});
  servers.join("server-1", "10.0.0.5:8080");
  std::cin.get();  // It is a member until Enter.
}
