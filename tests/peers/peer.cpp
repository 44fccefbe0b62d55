// The peer programs read one request a line and answer each with one line. Tabs part the fields.
//
//   join NAME RECIPE SERVERS PATH ID TIMEOUT_MS PARTIES   ok
//   state NAME                                            ok waiting|holding|left
//   participants NAME                                     ok ID...
//   leave NAME, close NAME                                ok
//   any of them                                           error MESSAGE
#include "peers/peer.hpp"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <mutex>
#include <sstream>
#include <stdexcept>

#include "hustings/testkit/process.hpp"
#include "support/eventually.hpp"
#include "support/server.hpp"

namespace hustings::test {
namespace {

class PeerProgram {
 public:
  explicit PeerProgram(const std::vector<std::string>& command) : process_(command) {}

  std::vector<std::string> ask(const std::string& request) {
    const std::lock_guard lock(mutex_);
    process_.write_line(request);
    const std::string reply = process_.read_line(2 * testkit::patience).value_or("nothing");
    if (!reply.starts_with("ok")) throw std::runtime_error(request + ": the peer said " + reply);
    std::istringstream text(reply + '\t');
    std::vector<std::string> fields;
    for (std::string field; std::getline(text, field, '\t');) fields.push_back(field);
    return {fields.begin() + 1, fields.end()};
  }

 private:
  std::mutex mutex_;
  testkit::Process process_;
};

PeerProgram& program_for(Recipe recipe) {
  if (recipe == Recipe::kazoo_election || recipe == Recipe::kazoo_lock) {
    static PeerProgram python({"/usr/bin/python3", "-X", "utf8", KAZOO_PEERS});
    return python;
  }
  static PeerProgram java({"java", "-XX:-UsePerfData", "-XX:TieredStopAtLevel=1",
                           "-XX:+UseSerialGC", "-Djava.net.preferIPv4Stack=true",
                           "-Dzookeeper.sasl.client=false", "-cp", JAVA_PEERS, "JavaPeers"});
  return java;
}

std::string next_name() {
  static std::atomic<int> count = 0;
  return std::to_string(++count);
}

}  // namespace

std::string to_string(Recipe recipe) {
  constexpr std::array names{"leader_latch", "leader_selector", "mutex",          "read_lock",
                             "write_lock",   "barrier_keeper",  "barrier_waiter", "double_barrier",
                             "group_member", "plain_race",      "kazoo_election", "kazoo_lock"};
  return names.at(static_cast<std::size_t>(recipe));
}

void start_peers() {
  program_for(Recipe::leader_latch);
  program_for(Recipe::kazoo_lock);
}

Peer::Peer(Recipe recipe, const std::string& path, const std::string& id,
           const PeerOptions& options)
    : recipe_(recipe), name_(next_name()) {
  const std::string servers = options.servers.empty() ? shared_server().address() : options.servers;
  std::string arguments;
  for (const std::string& field :
       {to_string(recipe), servers, path, id, std::to_string(options.timeout.count()),
        std::to_string(options.parties)}) {
    arguments += '\t' + field;
  }
  ask("join", arguments);
}

Peer::~Peer() { EXPECT_NO_THROW(ask("close")); }

bool Peer::holds() const { return ask("state").at(0) == "holding"; }

bool Peer::wait_until_holds() const {
  return eventually([this] { return holds(); });
}

std::vector<std::string> Peer::participants() const { return ask("participants"); }

void Peer::leave() { ask("leave"); }

bool Peer::has_left() const { return ask("state").at(0) == "left"; }

std::vector<std::string> Peer::ask(const std::string& request, const std::string& arguments) const {
  return program_for(recipe_).ask(request + '\t' + name_ + arguments);
}

}  // namespace hustings::test
