// incrementer SERVERS LOCK COUNTER NAME adds one to COUNTER under LOCK, over and over, until its
// input ends. The write names no version, so only the lock and the guard protect it. Each write
// also creates a receipt under COUNTER, and is announced as "RECEIPT sent" and "RECEIPT OUTCOME".
#include <hustings/hustings.hpp>
#include <iostream>
#include <thread>

namespace {

using namespace std::chrono_literals;
using hustings::Errc;

void say(const std::string& receipt, const std::string& news) {
  std::cout << receipt + " " + news + "\n" << std::flush;
}

void increment(hustings::Client& client, const hustings::Lease& lease, const std::string& counter,
               const std::string& receipt) {
  constexpr auto patience = 60s;
  const int value = std::stoi(client.get(counter, patience).value().data);
  std::this_thread::sleep_for(2ms);  // Time for a second holder, if there were one, to interfere.
  say(receipt, "sent");
  try {
    client.commit(hustings::Transaction()
                      .guard(lease)
                      .set(counter, std::to_string(value + 1))
                      .create(counter + "/" + receipt),
                  patience);
    say(receipt, "committed");
  } catch (const hustings::Error& error) {
    if (error.code() != Errc::lease_lost && error.code() != Errc::unknown_outcome) throw;
    say(receipt, error.code() == Errc::lease_lost ? "refused" : "unknown");
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const std::string name = argv[4];
  hustings::Client client({.servers = argv[1], .timeout = 1s});
  const hustings::Mutex mutex(client, argv[2], {.id = name});
  const std::jthread work([&](const std::stop_token& stop) {
    for (int turn = 0; const auto lock = mutex.try_lock_for(stop); ++turn) {
      increment(client, lock->lease(), argv[3], name + "-" + std::to_string(turn));
    }
  });
  std::cin.get();
}
