// Sessions here outlast every wait, so whatever goes in time was removed by the guard.
#include <gmock/gmock.h>

#include <csignal>

#include "faults/fleet.hpp"
#include "support/eventually.hpp"
#include "support/server.hpp"
#include "support/usage.hpp"

namespace hustings::test {
namespace {

using namespace std::chrono_literals;

testkit::Ensemble& server() {
  static testkit::Ensemble ensemble(endless_sessions());
  return ensemble;
}

class CrashGuard : public testing::Test {
 protected:
  void TearDown() override { EXPECT_THAT(fleet_.finish(), testing::IsEmpty()); }

  Member& lead(std::chrono::milliseconds timeout = 2min) {
    fleet_.join("owner", {.timeout = timeout, .crash_guard = true});
    return fleet_.leader();
  }

  /// Waits for the owner to have a live guard other than `former`.
  static int guard_of(const Member& owner, int former = 0) {
    std::vector<int> children;
    const auto has_one = [&] {
      children = children_of(owner.process.pid());
      return children.size() == 1 && children[0] != former && is_alive(children[0]);
    };
    if (!eventually(has_one)) throw std::runtime_error("the owner has no guard");
    return children[0];
  }

  void expect_a_crash_to_free_the_path(Member& owner) {
    const int guard = guard_of(owner);
    owner.process.signal(SIGKILL);
    EXPECT_TRUE(eventually([&] { return admin_.children(fleet_.path).empty(); }));
    EXPECT_TRUE(eventually([&] { return !is_alive(guard); }));
  }

  testkit::Admin admin_{server().address()};
  Fleet fleet_{server(), unique_path()};
};

TEST_F(CrashGuard, HandsOverWhenItsOwnerIsKilled) {
  Member& owner = lead();
  fleet_.join("standby", {.timeout = 2min});
  const int guard = guard_of(owner);

  const auto start = testkit::boot_time();
  owner.process.signal(SIGKILL);
  EXPECT_EQ(fleet_.leader(&owner).id, "standby");
  note_duration("a successor", fleet_.history.terms().back().first - start);
  EXPECT_TRUE(eventually([&] { return !is_alive(guard); }));
}

TEST_F(CrashGuard, DoesNothingWhileItsOwnerLivesOrIsStopped) {
  Member& owner = lead();
  const Member& standby = fleet_.join("standby", {.timeout = 2min});
  const std::size_t connections = owner.links[0].connections();
  owner.process.signal(SIGSTOP);
  EXPECT_TRUE(throughout(1s, [&] { return standby.output.count("on_elected") == 0; }));

  owner.process.signal(SIGCONT);
  EXPECT_EQ(fleet_.leader().id, "owner");
  EXPECT_EQ(owner.links[0].connections(), connections);
}

TEST_F(CrashGuard, FollowsItsOwnerToANewSession) {
  Member& owner = lead(2s);
  const std::int64_t first_session = owner.links[0].session_id();
  owner.links[0].cut();
  ASSERT_TRUE(owner.output.wait_for("state expired"));
  owner.heal();
  fleet_.leader();
  ASSERT_NE(owner.links[0].session_id(), first_session);
  expect_a_crash_to_free_the_path(owner);
}

TEST_F(CrashGuard, KeepsTryingWhileTheNetworkIsDown) {
  Member& owner = lead();
  testkit::Proxy& link = owner.links[0];
  link.cut();
  owner.process.signal(SIGKILL);
  owner.process.wait();
  const std::size_t attempts = link.connections();
  ASSERT_TRUE(eventually([&] { return link.connections() >= attempts + 3; }));
  link.heal();
  EXPECT_TRUE(eventually([&] { return admin_.children(fleet_.path).empty(); }));
}

TEST_F(CrashGuard, IsReplacedWhenKilled) {
  Member& owner = lead();
  const int first = guard_of(owner);
  ::kill(first, SIGKILL);
  guard_of(owner, first);
  owner.resign();  // A new term shows that the owner is past briefing its new guard.
  ASSERT_TRUE(owner.output.wait_for("on_elected", 2));
  expect_a_crash_to_free_the_path(owner);
}

TEST_F(CrashGuard, SurvivesSignalsSentToAWholeService) {
  Member& owner = lead();
  const int guard = guard_of(owner);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) ::kill(guard, signal);
  EXPECT_TRUE(throughout(200ms, [&] { return is_alive(guard); }));
  expect_a_crash_to_free_the_path(owner);
}

TEST_F(CrashGuard, IsGoneOnceItsClientIs) {
  Member& owner = lead();
  const int guard = guard_of(owner);
  owner.process.close_input();
  EXPECT_EQ(owner.process.wait(), 0);
  EXPECT_FALSE(is_alive(guard));
}

TEST_F(CrashGuard, IsNotStartedUnasked) {
  const Member& member = fleet_.join("plain", {.timeout = 2min});
  EXPECT_THAT(children_of(member.process.pid()), testing::IsEmpty());
}

}  // namespace
}  // namespace hustings::test
