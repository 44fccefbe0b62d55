#include <hustings/hustings.hpp>
#include <iostream>

using namespace std::chrono_literals;

int main(int argc, char** argv) {
  hustings::Client client({.servers = argc > 1 ? argv[1] : "zk1,zk2,zk3"});

  const hustings::Mutex migration(client, "/locks/migration");
  if (const auto lock = migration.try_lock_for(5s)) {
    std::cout << "migrating with token " << lock->lease().token() << '\n';
  }

  const hustings::SharedMutex index(client, "/locks/index");
  hustings::Lock lock = index.lock();
  std::cout << "rebuilding the index\n";
  lock.downgrade();  // Readers may come in now, and no writer can.
  std::cout << "reading the index\n";
}
