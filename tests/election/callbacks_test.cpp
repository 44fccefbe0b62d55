// User code that is slow, broken or calls back in, and shutting down at a bad moment.
#include <atomic>
#include <future>
#include <thread>

#include "election/scene.hpp"

namespace hustings::test {
namespace {

struct Deed {
  const char* name;
  void (*act)(Contender&);
};

const Deed deeds[] = {
    {"Query",
     [](Contender& self) { EXPECT_THAT(self.election->participants(), testing::Not(IsEmpty())); }},
    {"Resign", [](Contender& self) { self.election->resign(); }},
    {"Stop", [](Contender& self) { self.election->stop(); }},
    {"Destroy", [](Contender& self) { self.election.reset(); }},
    {"CloseTheClient", [](Contender& self) { self.client.close(); }},
    {"Throw", [](Contender&) { throw std::runtime_error("no luck"); }},
};

class InACallback : public testing::TestWithParam<Deed> {
 protected:
  /// A callback for the first contender that does the deed once the stage is set.
  auto deed() {
    return [this](const auto&) {
      if (!armed_.exchange(false)) return;
      struct Done {
        ~Done() { progress.add("done"); }
        Recorder& progress;
      } done{progress_};
      GetParam().act(*actor_);
    };
  }

  void arm(Contender& actor) {
    actor_ = &actor;
    armed_ = true;
  }

  void expect_the_election_goes_on(Contender& other) {
    ASSERT_TRUE(progress_.wait_for("done"));
    actor_->election.reset();
    const std::size_t events = actor_->events.count();
    EXPECT_TRUE(other.comes_to_lead());
    EXPECT_TRUE(scene_.comes_to_queue({other.id}));
    EXPECT_EQ(actor_->events.count(), events) << "no callback runs after destruction";
  }

  std::atomic<bool> armed_ = false;
  Contender* actor_ = nullptr;
  Recorder progress_;
  // A client closed from an election's callback leaves its node to time out, as the work has not
  // yet stopped.
  Scene scene_{5s};
};

TEST_P(InACallback, OnElected) {
  Contender& first = scene_.lead("first");
  Contender& a = scene_.join("a", {.on_elected = deed()});
  Contender& b = scene_.join("b", {}, {.timeout = long_timeout});
  arm(a);
  first.election->stop();
  expect_the_election_goes_on(b);
}

TEST_P(InACallback, OnDeposed) {
  Contender& a = scene_.lead("a", {.on_deposed = deed()});
  Contender& b = scene_.join("b", {}, {.timeout = long_timeout});
  arm(a);
  scene_.admin.remove(scene_.node_of(a));
  expect_the_election_goes_on(b);
}

TEST_P(InACallback, OnState) {
  Contender& a = scene_.lead("a", {}, {.on_state = deed()});
  Contender& b = scene_.join("b", {}, {.timeout = long_timeout});
  arm(a);
  a.proxy.disconnect();
  expect_the_election_goes_on(b);
}

INSTANTIATE_TEST_SUITE_P(, InACallback, testing::ValuesIn(deeds),
                         [](const auto& info) { return info.param.name; });

TEST(SlowCallbacks, DelayNoHeartbeatAndAStopThatNeverEndsKeepsHolding) {
  Scene scene(10s);
  Gate gate;
  Contender& a = scene.lead("a", {.on_elected = gate.waiter()});
  Contender& b = scene.join("b");
  Election stopping(a.client, scene.path + "-other", {.on_deposed = gate.waiter()});
  Election successor(b.client, scene.path + "-other");
  stopping.start();
  const Lease draining = stopping.wait_for_leadership(patience).value();
  successor.start();
  stopping.request_stop();

  EXPECT_TRUE(throughout(12s, [&] { return a.election->is_leader() && draining.valid(); }));
  EXPECT_TRUE(draining.stop_token().stop_requested());
  EXPECT_FALSE(stopping.is_leader() || successor.is_leader() || b.election->is_leader());
  gate.open();
  EXPECT_TRUE(successor.wait_for_leadership(patience));
}

TEST(SlowCallbacks, DelayNeitherTheDeadlineNorTheStopToken) {
  Scene scene(4s);
  Gate gate;
  Contender& a = scene.lead("a", {.on_elected = gate.waiter()});
  Contender& b = scene.join("b");
  const Lease lease = a.election->lease();
  a.proxy.blackhole();

  EXPECT_TRUE(eventually([&] { return lease.stop_token().stop_requested() && !lease.valid(); }));
  EXPECT_TRUE(b.comes_to_lead());
  EXPECT_THAT(a.events.events(), ElementsAre("elected"));
}

TEST(SlowCallbacks, NoNewTermStartsUntilOnDeposedReturns) {
  Scene scene(2s);
  Gate gate;
  Contender& a = scene.lead("a", {.on_deposed = gate.waiter()});
  a.proxy.expire_session();
  ASSERT_TRUE(a.events.wait_for("deposed"));
  ASSERT_TRUE(a.client.wait_until_connected(patience));

  EXPECT_TRUE(throughout(4s, [&] { return !a.election->lease().valid(); }));
  EXPECT_EQ(a.events.count("elected"), 1);
  gate.open();
  EXPECT_TRUE(a.comes_to_lead());
}

TEST(SlowCallbacks, StopWaitsForOnDeposedBeforeItReleases) {
  Scene scene;
  Gate gate;
  Contender& a = scene.lead("a", {.on_deposed = gate.waiter()});
  Contender& b = scene.join("b");
  auto stopped = std::async(std::launch::async, [&] { a.election->stop(); });

  EXPECT_TRUE(a.events.wait_for("deposed: stopped"));
  EXPECT_EQ(stopped.wait_for(1s), std::future_status::timeout);
  EXPECT_THAT(b.events.events(), IsEmpty());
  gate.open();
  EXPECT_TRUE(b.comes_to_lead());
}

TEST(SlowCallbacks, RequestStopSuitsAThreadThatHoldsWhatTheCallbackNeeds) {
  std::mutex mutex;
  Scene scene;
  Contender& a =
      scene.lead("a", {.on_deposed = [&](Reason) { const std::lock_guard lock(mutex); }});
  Contender& b = scene.join("b");
  {
    const std::lock_guard lock(mutex);
    a.election->request_stop();
    EXPECT_TRUE(a.events.wait_for("deposed: stopped"));
  }
  EXPECT_TRUE(b.comes_to_lead());
}

TEST(UselessLeader, ResignsWhileUnhealthyAndComesBack) {
  std::atomic<bool> healthy = true;
  Scene scene;
  Contender& a =
      scene.lead("a", {.healthy = [&] { return healthy.load(); }, .health_interval = 20ms});
  Contender& b = scene.join("b");

  healthy = false;
  EXPECT_TRUE(b.comes_to_lead());
  EXPECT_THAT(a.events.events(), ElementsAre("elected", "deposed: unhealthy"));
  EXPECT_TRUE(throughout(200ms, [&] { return scene.queue().size() == 1; }));
  healthy = true;
  EXPECT_TRUE(scene.comes_to_queue({"b", "a"}));
}

TEST(UselessLeader, ResignsWhenItsHealthCheckHangs) {
  std::mutex worker;
  const auto check = [&] {
    const std::lock_guard lock(worker);
    return true;
  };
  Scene scene(4s);
  Contender& a = scene.lead("a", {.healthy = check, .health_interval = 20ms});
  Contender& b = scene.join("b");

  const std::lock_guard deadlock(worker);
  EXPECT_TRUE(b.comes_to_lead());
  EXPECT_TRUE(a.events.wait_for("deposed: unhealthy"));
}

TEST(UselessLeader, ThatCannotStartBacksOffAndLetsOthersLead) {
  Scene scene;
  Contender& a =
      scene.add("a", {.on_elected = [](const Lease&) { throw std::runtime_error("no disk"); }});
  const auto start = Clock::now();
  a.election->start();
  ASSERT_TRUE(a.events.wait_for("deposed: promotion_failed", 3));
  EXPECT_GT(Clock::now() - start, 100ms) << "it pauses between attempts";
  EXPECT_TRUE(a.comes_to_report(Errc::callback));
  EXPECT_TRUE(a.errors.wait_for("no disk"));
  EXPECT_EQ(a.election->failure(), std::nullopt);
  EXPECT_TRUE(scene.join("b").comes_to_lead());
}

const Deed troubles[] = {
    {"Blackholed", [](Contender& self) { self.proxy.blackhole(); }},
    {"Cut", [](Contender& self) { self.proxy.cut(); }},
    {"Expired", [](Contender& self) { self.proxy.expire_session(); }},
    {"RefusedCredentials",
     [](Contender& self) {
       self.proxy.rewrite(testkit::reply_to(Op::auth), [](std::string frame) {
         return frame.replace(frame.size() - 4, 4, "\xff\xff\xff\x8d");  // AuthFailed
       });
       self.proxy.disconnect();
       EXPECT_TRUE(self.comes_to_report(Errc::authentication));
     }},
};

class Closing : public testing::TestWithParam<Deed> {};

TEST_P(Closing, GivesEveryWaiterAResult) {
  Scene scene(2s);
  scene.lead("a", {}, {.timeout = long_timeout});
  Contender& b = scene.join(
      "b", {}, {.digest = DigestOptions{"b", "secret"}, .acl = {{"world", "anyone", "cdrwa"}}});
  Election runner(b.client, scene.path, {.id = "runner"});
  const std::string plain = scene.admin.create(parent_of(scene.path) + "/plain");
  const Mutex mutex(b.client, plain + "/lock");
  const std::vector<std::function<void()>> calls{[&] { b.client.get(plain, 1h); },
                                                 [&] { b.client.children(plain, 1h); },
                                                 [&] { b.client.set(plain, "x", {}, 1h); },
                                                 [&] { b.election->participants(1h); },
                                                 [&] { b.election->wait_for_leadership(); },
                                                 [&] { runner.run({}, [](const Lease&) {}); },
                                                 [&] { mutex.lock().unlock(); },
                                                 [&] { mutex.lock().unlock(); }};

  std::vector<std::future<void>> callers;
  callers.reserve(calls.size());
  for (const auto& call : calls) {
    callers.push_back(std::async(std::launch::async, [&] {
      while (b.client.state() != State::closed) {
        try {
          call();
        } catch (const Error& error) {
          EXPECT_THAT(error.code(), testing::AnyOf(Errc::closed, Errc::unknown_outcome))
              << error.what();
        }
      }
    }));
  }
  EXPECT_TRUE(eventually([&] { return scene.queue().size() == 3; }));
  GetParam().act(b);

  b.client.close();
  for (auto& caller : callers) EXPECT_EQ(caller.wait_for(patience), std::future_status::ready);
  EXPECT_TRUE(b.states.wait_for("closed"));
}

INSTANTIATE_TEST_SUITE_P(, Closing, testing::ValuesIn(troubles),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace hustings::test
