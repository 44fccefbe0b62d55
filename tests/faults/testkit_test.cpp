// The instruments themselves: a fault that does nothing would let every other test pass.
#include <gmock/gmock.h>

#include <csignal>
#include <future>

#include "hustings/testkit/history.hpp"
#include "hustings/testkit/proxy.hpp"
#include "support/eventually.hpp"
#include "support/server.hpp"
#include "support/usage.hpp"

namespace hustings::test {
namespace {

using namespace std::chrono_literals;
using namespace testkit;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

std::vector<std::string> violations_in(const std::vector<Term>& terms) {
  History history;
  for (const Term& term : terms) history.add(term);
  return history.violations();
}

TEST(History, AcceptsTermsInTurnWhateverOrderTheyAreReportedIn) {
  EXPECT_THAT(violations_in({{"b", 7, 21ms, 30ms}, {"a", 5, 10ms, 20ms}, {"a", 9, 31ms, 31ms}}),
              IsEmpty());
}

TEST(History, ReportsOverlap) {
  EXPECT_THAT(violations_in({{"a", 5, 10ms, 50ms}, {"b", 6, 20ms, 22ms}, {"c", 7, 45ms, 60ms}}),
              ElementsAre(HasSubstr("a (token 5) and b (token 6) overlap by 2.0"),
                          HasSubstr("a (token 5) and c (token 7) overlap by 5.0")));
}

TEST(History, ReportsALeaderThatWakesUpAndCarriesOn) {
  History history;
  history.observe("a", 5, 10ms);
  history.observe("b", 6, 20ms);
  history.observe("a", 5, 30ms);
  EXPECT_THAT(history.violations(), ElementsAre(HasSubstr("overlap")));
}

TEST(History, ReportsTokensThatFallOrRepeat) {
  EXPECT_THAT(violations_in({{"a", 5, 1ms, 2ms}, {"b", 4, 3ms, 4ms}, {"c", 4, 5ms, 6ms}}),
              ElementsAre(HasSubstr("did not rise from a"), HasSubstr("did not rise from b")));
}

TEST(History, LetsSharedTermsOverlapOnlyEachOther) {
  EXPECT_THAT(
      violations_in({{"r1", 6, 1ms, 9ms, true}, {"r2", 5, 2ms, 4ms, true}, {"w", 7, 8ms, 12ms}}),
      ElementsAre(HasSubstr("r1 (token 6) and w")));
}

TEST(Process, ExchangesLinesAndReportsItsExit) {
  Process child({"sh", "-c", R"(read -r line; echo "$GREETING $line"; printf end; exit 7)"},
                {.environment = {"GREETING=hello"}});
  EXPECT_EQ(child.read_line(20ms), std::nullopt);
  EXPECT_TRUE(child.write_line("world"));
  EXPECT_EQ(child.read_line(), "hello world");
  EXPECT_EQ(child.read_line(), "end");
  EXPECT_EQ(child.wait(), 7);
  EXPECT_FALSE(child.write_line("too late"));
}

TEST(Process, OutlivesTheThreadThatStartedItAndReportsASignal) {
  Process child = std::async(std::launch::async, [] { return Process({"cat"}); }).get();
  child.write_line("alive");
  EXPECT_EQ(child.read_line(), "alive");
  child.signal(SIGTERM);
  EXPECT_EQ(child.wait(), -SIGTERM);
}

TEST(Process, NamesAProgramThatIsMissing) {
  EXPECT_THAT([] { Process({"no-such-program"}); },
              ThrowsMessage<std::system_error>(HasSubstr("no-such-program")));
}

TEST(Ensemble, LeavesNoProcessOrFileWhenItsOwnerIsKilled) {
  const TemporaryDirectory directory;
  Process owner({ENSEMBLE_OWNER}, {.environment = {"TMPDIR=" + directory.path().string()}});
  ASSERT_TRUE(owner.read_until("serving"));
  const std::vector<int> children = children_of(owner.pid());
  ASSERT_THAT(children, testing::Not(IsEmpty()));
  ASSERT_FALSE(is_empty(directory.path()));

  owner.signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return std::ranges::none_of(children, is_alive); }));
  EXPECT_TRUE(is_empty(directory.path()));
}

TEST(Ensemble, ShowsTheLogOfAServerThatCannotStart) {
  EXPECT_THAT([] { Ensemble({.config = {"tickTime=soon"}}); },
              ThrowsMessage<std::runtime_error>(HasSubstr("NumberFormatException")));
}

TEST(Ensemble, RefusesAPortInUseAndAnAddressOffLoopback) {
  EXPECT_THAT([] { Ensemble({.client_port = shared_server().port()}); },
              ThrowsMessage<std::system_error>(HasSubstr("Address already in use")));
  EXPECT_THAT([] { Ensemble({.start = false, .host = "0.0.0.0"}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("loopback")));
}

TEST(Ensemble, ElectsAnotherLeaderWhileOneIsIsolated) {
  Ensemble ensemble({.size = 3, .tick_time = 500ms, .sync_limit = 4, .isolatable = true});
  const int isolated = ensemble.leader();
  ensemble.isolate(isolated);
  Admin(ensemble.address(ensemble.leader())).create("/written-by-the-majority");
  EXPECT_TRUE(eventually([&] { return !ensemble.monitor(isolated).contains("zk_server_state"); }));

  ensemble.heal();
  ensemble.wait_until_serving();
  EXPECT_TRUE(Admin(ensemble.address(isolated)).exists("/written-by-the-majority"));
}

class ProxyTest : public testing::Test {
 protected:
  std::future<std::string> create_in_background() {
    return std::async(std::launch::async, [&] { return client_.create(path_); });
  }

  const std::string path_ = parent_of(unique_path());
  Proxy proxy_{shared_server().address()};
  Admin client_{proxy_.address()};
};

TEST_F(ProxyTest, HoldsARequestOrItsReply) {
  proxy_.hold(request(Op::create, path_));
  auto created = create_in_background();
  ASSERT_TRUE(proxy_.wait_until_caught());
  EXPECT_FALSE(shared_admin().exists(path_));
  proxy_.release();
  EXPECT_EQ(created.get(), path_);

  proxy_.hold(reply_to(Op::remove, path_));
  auto removed = std::async(std::launch::async, [&] { return client_.remove(path_); });
  ASSERT_TRUE(proxy_.wait_until_caught());
  EXPECT_FALSE(shared_admin().exists(path_));
  EXPECT_EQ(removed.wait_for(50ms), std::future_status::timeout);
  proxy_.release();
  EXPECT_TRUE(removed.get());
}

TEST_F(ProxyTest, DropsAReplyOfARequestThatCommitted) {
  proxy_.drop(reply_to(Op::create));
  client_.create(path_ + "/n-", "", NodeKind::persistent_sequential);
  proxy_.drop(reply_to(Op::create));
  client_.create(path_ + "/n-", "", NodeKind::persistent_sequential);
  EXPECT_THAT(client_.children(path_), ElementsAre("n-0000000000", "n-0000000001", "n-0000000002"));
  EXPECT_EQ(proxy_.connections(), 3);
  EXPECT_EQ(proxy_.requests(Op::get_children), 1);
}

TEST_F(ProxyTest, DeliversLateWhatWasSentIntoABlackhole) {
  ASSERT_FALSE(client_.exists(path_));
  proxy_.blackhole();
  auto created = create_in_background();
  ASSERT_TRUE(eventually([&] { return proxy_.requests(Op::create) == 1; }));
  EXPECT_TRUE(throughout(100ms, [&] { return !shared_admin().exists(path_); }));
  proxy_.heal();
  EXPECT_EQ(created.get(), path_);
  EXPECT_EQ(proxy_.connections(), 1);
}

TEST_F(ProxyTest, RefusesConnectionsWhileCut) {
  proxy_.cut();
  auto created = create_in_background();
  ASSERT_TRUE(eventually([&] { return proxy_.connections() >= 3; }));
  EXPECT_EQ(proxy_.requests(), 0);
  proxy_.heal();
  EXPECT_EQ(created.get(), path_);
}

TEST_F(ProxyTest, DelaysEachDirection) {
  proxy_.delay(50ms);
  const auto start = boot_time();
  client_.create(path_);
  EXPECT_GE(boot_time() - start, 200ms) << "the handshake and the request, there and back";
}

}  // namespace
}  // namespace hustings::test
