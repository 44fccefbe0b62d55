#include <hustings/hustings.hpp>
#include <iostream>

using namespace std::chrono_literals;

int main(int argc, char** argv) {
  hustings::Client client({.servers = argc > 1 ? argv[1] : "zk1,zk2,zk3"});
  hustings::Election election(
      client, "/master",
      {.id = "server-1",
       .on_elected = [](const hustings::Lease&) { std::cerr << "master\n"; },
       .on_deposed = [](hustings::Reason why) { std::cerr << to_string(why) << '\n'; },
       .layout = hustings::Layout::race,
       .max_term = 1h,
       .race = {.delay = 5s, .java_serialized = true}});
  election.start();
  std::cin.get();
}
