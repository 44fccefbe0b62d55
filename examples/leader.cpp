#include <hustings/hustings.hpp>
#include <iostream>

int main(int argc, char** argv) {
  hustings::Client client({.servers = argc > 1 ? argv[1] : "zk1,zk2,zk3", .crash_guard = true});
  auto start = [](const hustings::Lease& lease) { std::cerr << "token " << lease.token() << '\n'; };
  auto stop = [](hustings::Reason why) { std::cerr << "deposed: " << to_string(why) << '\n'; };
  hustings::Election election(client, "/billing/leader", {.on_elected = start, .on_deposed = stop});
  election.start();
  std::cin.get();  // Until Enter, it leads or stands by, and rejoins after any outage.
}
