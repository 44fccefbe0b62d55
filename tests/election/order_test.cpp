// Who leads, and in what order, while nothing goes wrong.
#include <future>
#include <thread>

#include "election/scene.hpp"

namespace hustings::test {
namespace {

std::vector<std::string> ids_of(const std::vector<Participant>& participants) {
  std::vector<std::string> ids(participants.size());
  std::ranges::transform(participants, ids.begin(), &Participant::id);
  return ids;
}

void join_many(Scene& scene, int count) {
  for (int number = 0; number < count; ++number) scene.join("c" + std::to_string(number));
}

TEST(Order, ALoneContenderLeadsWithItsNodesCzxidAsToken) {
  Scene scene;
  Contender& a = scene.lead("a");

  const std::string node = scene.node_of(a);
  EXPECT_THAT(node, testing::MatchesRegex(".*/node/_c_[0-9a-f-]{36}-latch-[0-9]{10}"));
  EXPECT_EQ(scene.admin.get(node)->czxid, a.election->lease().token());
  EXPECT_EQ(scene.admin.get(node)->ephemeral_owner, a.client.stats().session_id);
  EXPECT_EQ(scene.admin.get(node)->version, 0) << "a write would use up a Curator peer's watch";
  EXPECT_THAT(scene.admin.children(scene.path), testing::SizeIs(1));
}

TEST(Order, TenContendersLeadInTurnInOrderOfArrival) {
  Scene scene;
  join_many(scene, 10);
  for (Contender& next : scene.contenders) {
    ASSERT_TRUE(next.comes_to_lead()) << next.id;
    const Lease lease = next.election->lease();
    next.election->stop();
    EXPECT_FALSE(lease.valid());
    EXPECT_THAT(next.events.events(), ElementsAre("elected", "deposed: stopped"));
  }
  EXPECT_THAT(scene.referee.history().terms(), testing::SizeIs(10));
}

TEST(Order, ADepartureDoesNotWakeTheBackOfTheQueue) {
  Scene scene;
  join_many(scene, 10);
  ASSERT_TRUE(scene.contenders[0].comes_to_lead());
  const auto back = std::ranges::subrange(scene.contenders.begin() + 6, scene.contenders.end());
  for (Contender& waiter : back) waiter.proxy.rewrite(testkit::notification(), std::identity{});

  scene.contenders[0].election->stop();
  ASSERT_TRUE(scene.contenders[1].comes_to_lead());
  const auto is_woken = [](Contender& waiter) { return waiter.proxy.wait_until_caught(0ms); };
  EXPECT_TRUE(throughout(1s, [&] { return std::ranges::none_of(back, is_woken); }));
}

TEST(Order, StandbysLeavingFromTheMiddlePromoteNobody) {
  Scene scene;
  Contender& a = scene.lead("a");
  Contender& b = scene.join("b");
  Contender& c = scene.join("c");
  Contender& d = scene.join("d");
  Contender& e = scene.join("e");

  for (Contender* leaver : {&d, &c, &b}) leaver->election->stop();
  ASSERT_TRUE(scene.comes_to_queue({"a", "e"}));
  EXPECT_TRUE(throughout(300ms, [&] { return a.election->is_leader() && e.events.count() == 0; }));
  for (Contender* leaver : {&d, &c, &b}) EXPECT_THAT(leaver->events.events(), IsEmpty());

  a.election->stop();
  EXPECT_TRUE(e.comes_to_lead());
}

TEST(Order, ResigningGoesToTheBack) {
  Scene scene;
  join_many(scene, 5);
  for (int round = 0; round < 3; ++round) {
    for (Contender& next : scene.contenders) {
      ASSERT_EQ(scene.settled_leader().id, next.id);
      next.election->resign();
      ASSERT_TRUE(next.events.wait_for("deposed: resigned", round + 1));
    }
  }
}

TEST(Order, ALoneLeaderThatResignsGetsANewTerm) {
  Scene scene;
  Contender& a = scene.lead("a");
  const Lease first = a.election->lease();
  a.election->resign();

  ASSERT_TRUE(a.events.wait_for("elected", 2));
  EXPECT_GT(a.election->lease().token(), first.token());
  EXPECT_FALSE(first.valid());
  EXPECT_TRUE(first.stop_token().stop_requested());
  EXPECT_EQ(first.reason(), Reason::resigned);
}

TEST(Order, ContendersThatRejoinAtTheSameTimeEndWithOneNodeEach) {
  Scene scene;
  join_many(scene, 3);
  std::deque<std::jthread> threads;
  for (Contender& contender : scene.contenders) {
    threads.emplace_back([&election = *contender.election] {
      for (int round = 0; round < 100; ++round) {
        election.stop();
        election.start();
        election.wait_for_leadership(round % 10 * 500us);  // Leave at each stage of the join.
      }
    });
  }
  threads.clear();
  EXPECT_NO_THROW(scene.settled_leader());
}

TEST(Order, ClosingTheLeadersClientHandsOver) {
  Scene scene;
  Contender& a = scene.lead("a");
  Contender& b = scene.join("b");
  a.client.close();

  EXPECT_FALSE(a.election->is_leader());
  EXPECT_TRUE(a.events.wait_for("deposed: closed"));
  EXPECT_TRUE(b.comes_to_lead());
  EXPECT_THAT([&] { a.election->participants(); }, fails_with(Errc::closed));
}

TEST(Order, TwoElectionsOfOneClientOnOnePathTakeTurns) {
  Scene scene;
  Contender& a = scene.lead("a");
  Election twin(a.client, scene.path, {.id = "a"});
  twin.start();
  ASSERT_TRUE(scene.comes_to_queue({"a", "a"}));
  EXPECT_FALSE(twin.wait_for_leadership(100ms));

  const Lease first = a.election->lease();
  a.election->stop();
  EXPECT_GT(twin.wait_for_leadership(patience).value().token(), first.token());
}

TEST(Waiting, EndsWithATimeoutAStopTokenAStopOrLeadership) {
  Scene scene;
  Contender& a = scene.lead("a");
  Contender& b = scene.join("b");
  const auto wait = [&](const Wait& limit) {
    return std::async(std::launch::async,
                      [&, limit] { return b.election->wait_for_leadership(limit); });
  };
  EXPECT_FALSE(wait(20ms).get());

  std::stop_source source;
  auto cancelled = wait(source.get_token());
  source.request_stop();
  EXPECT_FALSE(cancelled.get());

  auto stopped = wait({});
  EXPECT_EQ(stopped.wait_for(50ms), std::future_status::timeout);
  while (stopped.wait_for(50ms) == std::future_status::timeout) {  // It may begin to wait late.
    b.election->stop();
    stopped.wait_for(1s);
    b.election->start();
  }
  EXPECT_FALSE(stopped.get());

  auto elected = wait(patience);
  a.election->stop();
  EXPECT_TRUE(elected.get().value().valid());
}

TEST(Run, CallsTheWorkOncePerTermUntilShutdown) {
  Scene scene;
  Contender& a = scene.add("a");
  std::stop_source shutdown;
  std::vector<Lease> leases;
  a.election->run(shutdown.get_token(), [&](const Lease& lease) {
    EXPECT_TRUE(lease.valid());
    leases.push_back(lease);
    if (leases.size() == 3) shutdown.request_stop();
  });

  ASSERT_THAT(leases, testing::SizeIs(3));
  EXPECT_EQ(leases[0].reason(), Reason::resigned);
  EXPECT_LT(leases[0].token(), leases[1].token());
  EXPECT_FALSE(leases[2].valid());
  EXPECT_TRUE(scene.comes_to_queue({}));
}

TEST(Run, ReleasesOnlyAfterTheWorkHasReturned) {
  Scene scene;
  Contender& a = scene.add("a");
  Recorder work;
  Gate drained;
  std::jthread runner([&](const std::stop_token& shutdown) {
    a.election->run(shutdown, [&](const Lease& lease) {
      const std::stop_callback on_stop(lease.stop_token(), [&] { work.add("told to stop"); });
      work.add("started");
      drained.waiter()();
      EXPECT_TRUE(lease.valid());
    });
  });
  EXPECT_TRUE(work.wait_for("started"));
  Contender& b = scene.join("b");

  runner.request_stop();
  EXPECT_TRUE(work.wait_for("told to stop"));
  EXPECT_TRUE(throughout(500ms, [&] { return b.events.count() == 0; }));
  drained.open();
  EXPECT_TRUE(b.comes_to_lead());
}

TEST(Run, LeavesAndPassesOnAnException) {
  Scene scene;
  Contender& a = scene.add("a");
  EXPECT_THROW(a.election->run({}, [](const Lease&) { throw std::range_error("no luck"); }),
               std::range_error);
  EXPECT_TRUE(scene.comes_to_queue({}));
  EXPECT_TRUE(scene.join("b").comes_to_lead());
}

TEST(Run, AStandbyShutsDownWithoutWorking) {
  Scene scene;
  Contender& a = scene.lead("a");
  Contender& b = scene.add("b");
  {
    const std::jthread runner([&](const std::stop_token& shutdown) {
      b.election->run(shutdown, [](const Lease&) { ADD_FAILURE() << "b never leads"; });
    });
    EXPECT_TRUE(scene.comes_to_queue({"a", "b"}));
  }
  EXPECT_TRUE(scene.comes_to_queue({"a"}));
  EXPECT_THAT(a.events.events(), ElementsAre("elected"));
}

TEST(Queries, AMissingPathHasNoLeaderAndIsNotCreated) {
  Scene scene;
  Contender& a = scene.add("a");
  EXPECT_EQ(a.election->leader(), std::nullopt);
  EXPECT_THAT(a.election->participants(), IsEmpty());
  EXPECT_FALSE(scene.admin.exists(scene.path));
}

TEST(Queries, EveryoneSeesTheSameQueue) {
  Scene scene;
  Contender& leader = scene.lead("zoë");
  scene.join("b");
  scene.join("a");
  scene.add("outsider");
  for (const Contender& asker : scene.contenders) {
    EXPECT_THAT(ids_of(asker.election->participants()), ElementsAre("zoë", "b", "a"));
    EXPECT_EQ(asker.election->leader().value().token, leader.election->lease().token());
  }
}

TEST(Queries, NeverFailDuringHandovers) {
  Scene scene;
  std::deque<std::jthread> threads;
  for (const char* id : {"a", "b", "c"}) {
    threads.emplace_back([&election = *scene.add(id).election](const std::stop_token& shutdown) {
      election.run(shutdown, [](const Lease&) {});
    });
  }
  const Election& asker = *scene.add("asker").election;
  std::int64_t token = 0;
  for (int handovers = 0; handovers < 200;) {
    if (const auto leader = asker.leader()) {
      ASSERT_THAT(leader->id, testing::AnyOf("a", "b", "c"));
      ASSERT_GE(leader->token, token);
      if (std::exchange(token, leader->token) != leader->token) ++handovers;
    }
  }
}

}  // namespace
}  // namespace hustings::test
