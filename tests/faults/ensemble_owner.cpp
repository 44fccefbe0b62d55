// Holds a paused server, the hardest kind to get rid of, until it is killed.
#include <iostream>

#include "hustings/testkit/ensemble.hpp"

int main() {
  hustings::testkit::Ensemble ensemble;
  ensemble.pause();
  std::cout << "serving\n";
  std::cin.get();
}
