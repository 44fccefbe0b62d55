// Bad options are refused at once, so none of this needs a server.
#include <hustings/hustings.hpp>
#include <hustings/testkit/port.hpp>

#include "unit/refusal.hpp"

namespace hustings {
namespace {

using namespace std::chrono_literals;
using test::is_refused_with;

class Options : public testing::Test {
 protected:
  auto client_with(ClientOptions options) const {
    options.servers = servers_;
    return [options] { const Client client(options); };
  }

  auto election_with(const ElectionOptions& options, const std::string& path = "/e") const {
    return [this, options, path] { const Election election(client_, path, options); };
  }

  const testkit::ReservedPort port_;
  const std::string servers_ = "127.0.0.1:" + std::to_string(port_.number());
  const Client client_{{.servers = servers_, .timeout = 3s}};
};

TEST_F(Options, ThereIsNoDefaultServer) {
  EXPECT_THAT([] { const Client client(ClientOptions{}); }, is_refused_with("names no server"));
}

TEST_F(Options, TheTimeoutHasLimits) {
  for (const auto timeout : {-1ms, 0ms, min_timeout - 1ms, max_timeout + 1ms}) {
    EXPECT_THAT(client_with({.timeout = timeout}),
                is_refused_with("bad timeout", "100ms to 7 days"));
  }
  for (const auto timeout : {min_timeout, max_timeout}) {
    EXPECT_NO_THROW(client_with({.timeout = timeout})());
  }
}

TEST_F(Options, OtherClientSettingsAreNamed) {
  EXPECT_THAT(client_with({.connect_timeout = 0ms}), is_refused_with("bad connect timeout"));
  EXPECT_THAT(client_with({.touch_delay = 0ms}), is_refused_with("bad touch delay"));
  EXPECT_THAT(client_with({.token_floor = -1}), is_refused_with("bad token floor"));
  EXPECT_THAT(client_with({.acl = {{"world", "anyone", "x"}}}), is_refused_with("bad ACL"));
  EXPECT_THAT(client_with({.digest = DigestOptions{"ann", ""}}), is_refused_with("password"));
}

TEST_F(Options, EveryRecipeChecksItsPath) {
  const std::vector<std::function<void(const char*)>> recipes{
      [this](const char* path) { election_with({}, path)(); },
      [this](const char* path) { const Mutex mutex(client_, path); },
      [this](const char* path) { const SharedMutex mutex(client_, path); },
      [this](const char* path) { const LeaderObserver observer(client_, path); },
      [this](const char* path) { const Group group(client_, path); },
      [this](const char* path) { const Barrier barrier(client_, path); },
      [this](const char* path) { const DoubleBarrier barrier(client_, path, 2); }};
  for (const auto& make : recipes) {
    EXPECT_THAT([&] { make("leader"); }, is_refused_with("bad path", R"("/leader")"));
    EXPECT_THAT([&] { make("/"); }, is_refused_with("bad path", "a path of its own"));
    EXPECT_THAT([&] { make("/a.hustings/b"); }, is_refused_with("bad path", "own records"));
  }
}

TEST_F(Options, AnIdIsBoundedText) {
  EXPECT_THAT(election_with({.id = "\xff"}), is_refused_with("bad id", "UTF-8"));
  EXPECT_THAT(election_with({.id = std::string(max_id_size + 1, 'a')}),
              is_refused_with("bad id", "1024 bytes"));
  EXPECT_NO_THROW(election_with({.id = std::string(max_id_size, 'a')})());
}

TEST_F(Options, TheWindDownFitsTheTimeout) {
  for (const auto wind_down : {-1ms, 1001ms}) {
    EXPECT_THAT(election_with({.wind_down = wind_down}),
                is_refused_with("bad wind-down", "0 to 1s"));
  }
  EXPECT_NO_THROW(election_with({.wind_down = 1s})());
}

TEST_F(Options, OtherRecipeSettingsAreNamed) {
  EXPECT_THAT(election_with({.layout = Layout::read_write}), is_refused_with("bad layout"));
  EXPECT_THAT(election_with({.max_term = 0ms}), is_refused_with("bad maximum term"));
  EXPECT_THAT(election_with({.data = std::string(max_data_size + 1, 'a')}),
              is_refused_with("bad data"));
  EXPECT_THAT(election_with({.race = {.delay = 1s}}), is_refused_with("need the race layout"));
  EXPECT_THAT([this] { const Mutex mutex(client_, "/m", {}, Layout::race); },
              is_refused_with("bad layout"));
  EXPECT_THAT([this] { const DoubleBarrier barrier(client_, "/b", 0); },
              is_refused_with("bad number of parties"));
}

}  // namespace
}  // namespace hustings
