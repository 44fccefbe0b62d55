// Starts a server and a copy of itself that leads, kills the copy, and takes over. The timeout is
// longer than the wait, so it succeeds only if the crash guard works.
#include <hustings/hustings.hpp>
#include <hustings/testkit/ensemble.hpp>
#include <hustings/testkit/process.hpp>

#include <csignal>
#include <iostream>

namespace {

using namespace hustings;

bool errors_can_be_caught() {
  try {
    const Client client({.servers = ""});
  } catch (const Error& error) {
    return error.code() == Errc::invalid_argument;
  }
  return false;
}

/// Joins, calls `joined`, and waits to lead.
bool lead(const std::string& servers, const std::function<void(const Election&)>& joined) {
  const Client client({.servers = servers, .timeout = 2 * testkit::patience, .crash_guard = true});
  Election election(client, "/leader");
  election.start();
  joined(election);
  return election.wait_for_leadership(testkit::patience).has_value();
}

}  // namespace

int main(int count, char** words) {
  if (count == 2) {
    return !lead(words[1], [](const Election& election) {
      if (election.wait_for_leadership()) std::cout << "leading\n" << std::flush;
      std::cin.get();
    });
  }
  const testkit::Ensemble ensemble({.config = {"maxSessionTimeout=60000"}});
  testkit::Process copy({words[0], ensemble.address()});
  const bool works = errors_can_be_caught() && copy.read_line() == "leading" &&
                     lead(ensemble.address(), [&](const Election&) { copy.signal(SIGKILL); });
  std::cout << words[0] << (works ? " took over from a crashed leader\n" : " failed\n");
  return works ? 0 : 1;
}
