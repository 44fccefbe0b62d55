#include <hustings/hustings.hpp>
#include <iostream>
#include <thread>

using namespace std::chrono_literals;

void lead(const hustings::Lease& lease) {
  while (lease.valid() && !lease.stop_token().stop_requested()) {
    std::cerr << "working with token " << lease.token() << '\n';
    std::this_thread::sleep_for(200ms);
  }
}

int main(int argc, char** argv) {
  hustings::Client client({.servers = argc > 1 ? argv[1] : "zk1,zk2,zk3", .crash_guard = true});
  hustings::Election election(client, "/billing/leader", {.data = "10.0.0.5:8080"});
  std::jthread service([&](const std::stop_token& shutdown) { election.run(shutdown, lead); });
  std::cin.get();  // Enter shuts it down. The next leader starts once lead() has returned.
}
