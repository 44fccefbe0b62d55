#include <hustings/hustings.hpp>
#include <iostream>
#include <thread>
#include <vector>

using namespace std::chrono_literals;

void work(const hustings::Client& client) {
  if (!hustings::Barrier(client, "/job/loading").wait(1min)) return;
  hustings::DoubleBarrier step(client, "/job/step", 3);
  if (!step.enter(1min)) return;
  std::cout << "all three are here\n";
  if (step.leave(1min)) std::cout << "all three are done\n";
}

int main(int argc, char** argv) {
  hustings::Client client({.servers = argc > 1 ? argv[1] : "zk1,zk2,zk3"});
  const hustings::Barrier loading(client, "/job/loading");
  loading.set();
  std::vector<std::jthread> workers(3);  // They could as well be processes on three hosts.
  for (std::jthread& worker : workers) worker = std::jthread(work, std::cref(client));
  std::cout << "the input is loaded\n";
  loading.remove();
}
