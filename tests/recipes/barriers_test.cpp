#include <atomic>
#include <thread>

#include "recipes/waits.hpp"

namespace hustings::test {
namespace {

class Barriers : public testing::Test {
 protected:
  std::future<bool> waiting() {
    return in_background([this] { return barrier.wait(patience); });
  }

  Scene scene;
  Contender& host = scene.add("waiter");
  const Barrier barrier{host.client, scene.path};
  const Barrier keeper{scene.add("keeper").client, scene.path};
};

TEST_F(Barriers, OneThatIsNotSetIsOpen) {
  EXPECT_TRUE(barrier.wait(patience));
  keeper.remove();
  EXPECT_FALSE(scene.admin.exists(parent_of(scene.path)));
}

TEST_F(Barriers, RemovalReleasesEveryWaiterAndAWriteReleasesNone) {
  keeper.set();
  keeper.set();
  std::array waiters{waiting(), waiting()};
  EXPECT_TRUE(stays_blocked(waiters[0]));
  scene.admin.set(scene.path, "changed");
  EXPECT_TRUE(stays_blocked(waiters[1]));
  keeper.remove();
  for (auto& waiter : waiters) EXPECT_TRUE(waiter.get());
}

TEST_F(Barriers, OutliveTheClientThatSetThem) {
  const ClientOptions options{.servers = shared_server().address()};
  {
    const Client brief(options);
    Barrier(brief, scene.path).set();
  }
  auto waiter = waiting();
  EXPECT_TRUE(stays_blocked(waiter));
  const Client other(options);
  Barrier(other, scene.path).remove();
  EXPECT_TRUE(waiter.get());
}

TEST_F(Barriers, AWaitEndsWithATimeoutAStopTokenOrTheClient) {
  keeper.set();
  EXPECT_FALSE(barrier.wait(50ms));
  std::stop_source stop;
  auto cancelled = in_background([&] { return barrier.wait(stop.get_token()); });
  auto closed = waiting();
  EXPECT_TRUE(stays_blocked(cancelled));
  stop.request_stop();
  EXPECT_FALSE(cancelled.get());
  host.client.close();
  EXPECT_THAT([&] { closed.get(); }, fails_with(Errc::closed));
}

TEST_F(Barriers, AnOutageIsNotAnOpeningAndHidesNone) {
  keeper.set();
  auto waiter = waiting();
  ASSERT_TRUE(eventually([&] { return host.proxy.requests(Op::get_data) > 0; }));
  ASSERT_TRUE(host.client.get(scene.path));
  host.proxy.cut();
  EXPECT_TRUE(stays_blocked(waiter));
  keeper.remove();
  EXPECT_FALSE(barrier.wait(50ms));
  keeper.set();
  host.proxy.heal();
  EXPECT_TRUE(waiter.get());
}

TEST_F(Barriers, AWaitGoesOnThroughExpiry) {
  Contender& mortal = scene.add("mortal", {}, {.timeout = short_timeout});
  keeper.set();
  auto waiter = in_background([&] { return Barrier(mortal.client, scene.path).wait(patience); });
  ASSERT_TRUE(mortal.client.wait_until_connected(patience));
  mortal.proxy.expire_session();
  ASSERT_TRUE(mortal.states.wait_for("expired"));
  EXPECT_TRUE(stays_blocked(waiter));
  keeper.remove();
  EXPECT_TRUE(waiter.get());
}

TEST_F(Barriers, SettingAndRemovingAbsorbALostReply) {
  scene.admin.create(parent_of(scene.path));
  host.proxy.drop(testkit::reply_to(Op::multi));
  barrier.set();
  EXPECT_TRUE(scene.admin.exists(scene.path));
  host.proxy.drop(testkit::reply_to(Op::multi));
  barrier.remove();
  EXPECT_FALSE(scene.admin.exists(scene.path));
  EXPECT_EQ(host.client.stats().reconnects, 2);
}

/// A member of a double barrier, on a client of its own.
struct Party {
  Party(Scene& scene, std::size_t parties, ClientOptions client = {})
      : host(scene.add("party", {}, std::move(client))),
        barrier(host.client, scene.path, parties) {}

  std::future<bool> entering(const std::stop_token& stop = {}) {
    return in_background([this, stop] { return barrier.enter({patience, stop}); });
  }
  std::future<bool> leaving() {
    return in_background([this] { return barrier.leave(patience); });
  }

  Contender& host;
  DoubleBarrier barrier;
};

/// Runs `parties` members through many rounds, checking that none gets ahead of the others.
void run_rounds(const std::string& path, int parties, const std::function<Client&()>& client) {
  std::atomic<int> arrivals = 0;
  std::atomic<int> departures = 0;
  const auto take_part = [&](DoubleBarrier barrier) {
    for (int round = 1; round <= 20; ++round) {
      ++arrivals;
      ASSERT_TRUE(barrier.enter(patience));
      EXPECT_GE(arrivals, round * parties);
      ++departures;
      ASSERT_TRUE(barrier.leave(patience));
      EXPECT_GE(departures, round * parties);
    }
  };
  std::vector<std::jthread> threads(parties);
  for (std::jthread& thread : threads) {
    thread = std::jthread(take_part, DoubleBarrier(client(), path, parties));
  }
}

class DoubleBarriers : public testing::Test {
 protected:
  void both_enter() {
    auto first = a.entering();
    ASSERT_TRUE(b.barrier.enter(patience));
    ASSERT_TRUE(first.get());
  }
  testing::AssertionResult comes_to_be_empty() {
    return comes_to([&] { return scene.admin.children(scene.path); }, IsEmpty());
  }

  Scene scene;
  Party a{scene, 2};
  Party b{scene, 2};
};

TEST_F(DoubleBarriers, KeepMembersOfOneClientInStep) {
  run_rounds(scene.path, 5, [&]() -> Client& { return a.host.client; });
  EXPECT_TRUE(comes_to_be_empty());
}

TEST_F(DoubleBarriers, KeepMembersOfManyClientsInStep) {
  run_rounds(scene.path, 5, [&]() -> Client& { return scene.add("party").client; });
  EXPECT_TRUE(comes_to_be_empty());
}

TEST_F(DoubleBarriers, LetExtraMembersInAndWaitForThemToo) {
  both_enter();
  Party extra(scene, 2);
  ASSERT_TRUE(extra.barrier.enter(patience));
  std::array leaving{a.leaving(), b.leaving()};
  EXPECT_TRUE(stays_blocked(leaving[0]) && stays_blocked(leaving[1]));
  EXPECT_TRUE(extra.barrier.leave(patience));
  for (auto& left : leaving) EXPECT_TRUE(left.get());
  EXPECT_TRUE(comes_to_be_empty());
}

TEST_F(DoubleBarriers, ADisconnectOrAStrayWriteLetsNobodyThrough) {
  auto first = a.entering();
  ASSERT_TRUE(comes_to_have_nodes(scene, 1));
  scene.admin.set(scene.path + "/" + scene.admin.children(scene.path).front(), "stray");
  a.host.proxy.disconnect();
  ASSERT_TRUE(a.host.states.wait_for("connected", 2));
  EXPECT_TRUE(stays_blocked(first));

  a.host.proxy.cut();
  ASSERT_TRUE(b.barrier.enter(patience));
  auto second = b.leaving();
  a.host.proxy.heal();
  ASSERT_TRUE(first.get());
  b.host.proxy.disconnect();
  EXPECT_TRUE(stays_blocked(second));
  EXPECT_TRUE(a.barrier.leave(patience));
  EXPECT_TRUE(second.get());
}

TEST_F(DoubleBarriers, AMemberWhoseSessionExpiresArrivesAgain) {
  Party mortal(scene, 2, {.timeout = short_timeout});
  auto first = mortal.entering();
  ASSERT_TRUE(comes_to_have_nodes(scene, 1));
  mortal.host.proxy.expire_session();
  EXPECT_TRUE(a.barrier.enter(patience));
  EXPECT_TRUE(first.get());
}

TEST_F(DoubleBarriers, AMemberThatGivesUpIsNotCounted) {
  EXPECT_FALSE(a.barrier.enter(50ms));
  a.host.client.get(scene.path);  // Its create, if it was sent, has been answered by now.
  ASSERT_TRUE(comes_to_be_empty());
  std::stop_source stop;
  auto cancelled = a.entering(stop.get_token());
  ASSERT_TRUE(comes_to_have_nodes(scene, 1));
  stop.request_stop();
  EXPECT_FALSE(cancelled.get());
  ASSERT_TRUE(comes_to_be_empty());
  EXPECT_FALSE(b.barrier.enter(a_while));
}

TEST_F(DoubleBarriers, AMemberThatStopsWaitingToLeaveHoldsNobodyUp) {
  both_enter();
  EXPECT_FALSE(a.barrier.leave(50ms));
  EXPECT_TRUE(b.barrier.leave(patience));
  EXPECT_TRUE(comes_to_be_empty());
}

TEST_F(DoubleBarriers, AMemberThatDiesInsideHoldsNobodyUp) {
  both_enter();
  auto leaving = a.leaving();
  EXPECT_TRUE(stays_blocked(leaving));
  b.host.client.close();
  EXPECT_TRUE(leaving.get());
  EXPECT_TRUE(comes_to_be_empty());
}

TEST_F(DoubleBarriers, ARoundInWhichEveryoneDiedDoesNotOpenTheNext) {
  both_enter();
  a.host.client.close();
  b.host.client.close();
  ASSERT_TRUE(comes_to([&] { return scene.admin.children(scene.path); }, ElementsAre("ready")));
  EXPECT_FALSE(Party(scene, 2).barrier.enter(a_while));
}

TEST_F(DoubleBarriers, RefuseMistakesAtOnce) {
  EXPECT_THAT([&] { DoubleBarrier(a.host.client, scene.path, 0); },
              fails_with(Errc::invalid_argument, "parties"));
  EXPECT_THAT([&] { return a.barrier.leave(); }, fails_with(Errc::misuse, "not entered"));
  both_enter();
  EXPECT_THAT([&] { return a.barrier.enter(); }, fails_with(Errc::misuse, "already inside"));
}

}  // namespace
}  // namespace hustings::test
