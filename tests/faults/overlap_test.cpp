// The faults under which other libraries run two leaders, on three servers with stock timing.
#include <gmock/gmock.h>

#include <csignal>

#include "faults/fleet.hpp"
#include "peers/peer.hpp"
#include "support/eventually.hpp"
#include "support/server.hpp"

namespace hustings::test {
namespace {

using namespace std::chrono_literals;
using testkit::boot_time;

testkit::Ensemble& stock_ensemble() {
  static testkit::Ensemble ensemble({.size = 3, .isolatable = true});
  return ensemble;
}

class NoOverlap : public testing::TestWithParam<std::chrono::milliseconds> {
 protected:
  void TearDown() override {
    ensemble_.heal();
    ensemble_.wait_until_serving();
    for (Member& member : fleet_.members) member.heal();
    fleet_.settled_leader();
    EXPECT_THAT(fleet_.finish(), testing::IsEmpty());
  }

  Member& join_three() {
    for (const char* id : {"a", "b", "c"}) fleet_.join(id, {.timeout = GetParam()});
    return fleet_.settled_leader();
  }

  /// The isolated server goes on answering the leader for 10 s, which is longer than the timeout.
  void isolate_the_leader_with(int server) {
    Member& a = fleet_.join("a", {.timeout = GetParam(), .servers = {server}});
    const std::vector<int> others{(server + 1) % 3, (server + 2) % 3};
    for (const char* id : {"b", "c"}) fleet_.join(id, {.timeout = GetParam(), .servers = others});
    ASSERT_TRUE(eventually([&] {  // A stall may have cost `a` its first term.
      Member& leader = fleet_.leader();
      if (&leader != &a) leader.resign();
      return &leader == &a;
    }));

    ensemble_.isolate(server);
    expect_a_successor_to(a);
  }

  void expect_a_successor_to(Member& leader) {
    const auto start = boot_time();
    fleet_.leader(&leader);
    note_duration("a successor", fleet_.history.terms().back().first - start);
  }

  testkit::Ensemble& ensemble_ = stock_ensemble();
  Fleet fleet_{ensemble_, unique_path()};
};

TEST_P(NoOverlap, WhenTheLeaderIsCutOff) {
  Member& leader = join_three();
  leader.blackhole();
  expect_a_successor_to(leader);
  EXPECT_TRUE(leader.output.wait_for("on_deposed lease_expired"));
}

TEST_P(NoOverlap, WhenTheLeaderIsFrozenAndWakesWithNoNetwork) {
  Member& leader = join_three();
  leader.process.signal(SIGSTOP);
  leader.blackhole();
  expect_a_successor_to(leader);

  const auto woken = boot_time();
  leader.process.signal(SIGCONT);
  EXPECT_TRUE(leader.output.wait_for("on_deposed lease_expired"));
  EXPECT_LT(leader.last_led(), woken);
}

TEST_P(NoOverlap, WhenTheLeadersServerIsAFollowerCutFromTheQuorum) {
  isolate_the_leader_with((ensemble_.leader() + 1) % 3);
}

TEST_P(NoOverlap, WhenTheLeadersServerLeadsTheEnsembleAndIsCutFromTheQuorum) {
  isolate_the_leader_with(ensemble_.leader());
}

TEST_P(NoOverlap, WhenTheLeadersNodeIsDeleted) {
  Member& leader = join_three();
  fleet_.delete_first_node();
  expect_a_successor_to(leader);
}

TEST_P(NoOverlap, WhenTheLeaderIsCutOffAndItsNodeIsDeleted) {
  Member& leader = join_three();
  leader.blackhole();
  fleet_.delete_first_node();
  expect_a_successor_to(leader);
}

TEST_P(NoOverlap, WithACuratorStandbyBehindACutOffLeader) {
  Member& leader = fleet_.join("a", {.timeout = GetParam()});
  fleet_.leader();
  const Peer curator(Recipe::leader_latch, fleet_.path, "curator",
                     {.servers = ensemble_.connect_string()});
  testkit::Admin admin(ensemble_.address());
  ASSERT_TRUE(eventually([&] { return queue_of(admin, fleet_.path).size() == 2; }));

  leader.blackhole();
  ASSERT_TRUE(curator.wait_until_holds());
  const auto took_over = boot_time();
  const std::string node = fleet_.path + "/" + admin.children(fleet_.path).at(0);
  const std::int64_t token = admin.get(node).value().czxid;

  leader.heal();
  ASSERT_TRUE(eventually([&] { return queue_of(admin, fleet_.path).size() == 2; }));
  EXPECT_TRUE(throughout(500ms, [&] { return curator.holds(); }));
  fleet_.history.add({"curator", token, took_over, boot_time()});
}

TEST_P(NoOverlap, AfterABlackout) {
  Member& leader = join_three();
  for (Member& member : fleet_.members) member.blackhole();
  ASSERT_TRUE(leader.output.wait_for("state expired"));
  std::this_thread::sleep_for(GetParam());

  const auto start = boot_time();
  for (Member& member : fleet_.members) member.heal();
  fleet_.leader();
  note_duration("a leader", fleet_.history.terms().back().first - start);
}

INSTANTIATE_TEST_SUITE_P(, NoOverlap, testing::Values(500ms, 4s), [](const auto& info) {
  return std::to_string(info.param.count()) + "ms";
});

}  // namespace
}  // namespace hustings::test
