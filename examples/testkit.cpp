#include <hustings/hustings.hpp>
#include <hustings/testkit/ensemble.hpp>
#include <hustings/testkit/proxy.hpp>

int main() {
  using namespace std::chrono_literals;
  hustings::testkit::Ensemble zookeeper;
  hustings::testkit::Proxy network(zookeeper.address());

  hustings::Client primary_client({.servers = network.address(), .timeout = 1s});
  hustings::Election primary(primary_client, "/billing/leader");
  primary.start();
  const hustings::Lease lease = primary.wait_for_leadership(30s).value();

  hustings::Client standby_client({.servers = zookeeper.address()});
  hustings::Election standby(standby_client, "/billing/leader");
  standby.start();

  network.blackhole();
  const bool replaced = standby.wait_for_leadership(30s).has_value();
  return replaced && !lease.valid() ? 0 : 1;
}
