#include <hustings/hustings.hpp>
#include <iostream>

int main(int argc, char** argv) {
  hustings::Client client({.servers = argc > 1 ? argv[1] : "zk1,zk2,zk3", .crash_guard = true});
  hustings::Election election(
      client, "/billing/leader",
      {.on_elected =
           [](const hustings::Lease& lease) {
             std::cout << "leading, token " << lease.token() << std::endl;
           },
       .on_deposed =
           [](hustings::Reason why) { std::cout << "stopped: " << to_string(why) << std::endl; }});
  election.start();
  std::cin.get();  // Until Enter, it leads or stands by, and rejoins after any outage.
}
