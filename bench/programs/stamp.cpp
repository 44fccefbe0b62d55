// The work under `hustings run`: says when it started and who it is, and waits for the end of
// input.
#include <unistd.h>

#include "serve.hpp"

int main() {
  using namespace hustings::bench;
  say(fmt::format("elected command {}\nok {}", now(), getpid()));
  serve({});
}
