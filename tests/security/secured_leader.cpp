// secured_leader SCHEME PORT CERTIFICATES PATH leads, with the crash guard on, until it is killed.
#include <hustings/election.hpp>
#include <iostream>

#include "schemes.hpp"

int main(int count, char** words) {
  using namespace hustings;
  if (count != 5) return 2;
  ClientOptions options =
      test::scheme(words[1]).options(static_cast<std::uint16_t>(std::stoi(words[2])), words[3]);
  options.timeout = std::chrono::minutes(1);
  options.crash_guard = true;
  const Client client(options);
  Election election(client, words[4]);
  election.start();
  if (election.wait_for_leadership()) std::cout << "leading\n" << std::flush;
  std::cin.get();
}
