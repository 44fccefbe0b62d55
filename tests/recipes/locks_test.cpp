#include <atomic>
#include <thread>

#include "recipes/waits.hpp"

namespace hustings::test {
namespace {

using testing::MatchesRegex;

/// A client of its own, with a lock of type `Kind` on the scene's path.
template <class Kind>
struct User {
  User(Scene& stage, const std::string& id, ClientOptions client = {})
      : scene(stage),
        host(scene.add(id, {}, std::move(client))),
        mutex(host.client, scene.path, {.id = id}) {}

  Lock lock() { return mutex.lock(patience); }
  Lock lock_shared() { return mutex.lock_shared(patience); }
  std::future<Lock> queue(const std::stop_token& stop = {}) {
    return queue_up(scene, [this, stop] { return mutex.lock({patience, stop}); });
  }
  std::future<Lock> queue_shared() {
    return queue_up(scene, [this] { return lock_shared(); });
  }

  Scene& scene;
  Contender& host;
  Kind mutex;
};

template <class Kind>
class TwoUsers : public testing::Test {
 protected:
  Scene scene;
  User<Kind> a{scene, "a"};
  User<Kind> b{scene, "b"};
};

[[nodiscard]] bool is_told_to_stop(const Lock& lock) {
  return eventually([&] { return lock.lease().stop_token().stop_requested(); });
}

using Mutexes = TwoUsers<Mutex>;

TEST_F(Mutexes, AreHandedOverInOrderOfArrivalWithRisingTokens) {
  User<Mutex> c(scene, "c");
  Lock first = a.lock();
  auto second = b.queue();
  auto third = c.queue();
  EXPECT_TRUE(stays_blocked(second));
  EXPECT_THAT(scene.admin.children(scene.path).front(),
              MatchesRegex("_c_[-0-9a-f]{36}-lock-0000000000"));

  first.unlock();
  first.unlock();
  EXPECT_FALSE(first.lease().valid());
  EXPECT_EQ(first.lease().reason(), Reason::stopped);
  {
    const Lock held = second.get();
    EXPECT_TRUE(held.lease().valid());
    EXPECT_GT(held.lease().token(), first.lease().token());
    EXPECT_TRUE(stays_blocked(third));
  }
  third.get().unlock();
  EXPECT_THAT(scene.queue(), IsEmpty());
}

TEST_F(Mutexes, ExcludeThreadsThatShareOneObject) {
  std::atomic<int> inside = 0;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int turn = 0; turn < 20; ++turn) {
        const Lock lock = a.lock();
        EXPECT_EQ(++inside, 1);
        EXPECT_EQ(ids_at(a.host.client, scene.path).front(), "a");
        --inside;
      }
    });
  }
}

TEST_F(Mutexes, AreNotReentrant) {
  const Lock held = a.lock();
  EXPECT_FALSE(a.mutex.try_lock());
  EXPECT_TRUE(held.lease().valid());
}

TEST_F(Mutexes, TryLockIsNotRefusedOverALockThatThisClientHasJustDropped) {
  for (int round = 0; round < 50; ++round) ASSERT_TRUE(a.mutex.try_lock(patience));
}

TEST_F(Mutexes, MayBeMovedAndReleasedByAnotherThread) {
  Lock held = a.lock();
  const Lease first = held.lease();
  held = Mutex(a.host.client, scene.path + "-other").lock();
  EXPECT_FALSE(first.valid());
  const Lease second = held.lease();
  EXPECT_TRUE(second.valid());
  in_background([lock = std::move(held)]() mutable { lock.unlock(); }).get();
  EXPECT_FALSE(second.valid());
  EXPECT_TRUE(comes_to_have_nodes(scene, 0));
}

TEST_F(Mutexes, EveryWayOfGivingUpLeavesNoNode) {
  Lock held = a.lock();
  EXPECT_FALSE(b.mutex.try_lock_for(50ms));
  EXPECT_THAT([&] { return b.mutex.lock(50ms); }, fails_with(Errc::timed_out, scene.path));
  EXPECT_FALSE(b.mutex.try_lock());
  EXPECT_FALSE(b.mutex.try_lock_for(0s));
  std::stop_source stop;
  auto waiting = b.queue(stop.get_token());
  stop.request_stop();
  EXPECT_THAT([&] { waiting.get(); }, fails_with(Errc::cancelled));
  EXPECT_TRUE(comes_to_have_nodes(scene, 2));

  held.unlock();
  EXPECT_FALSE(b.mutex.try_lock_for(stop.get_token()));
  EXPECT_TRUE(b.mutex.try_lock());
  EXPECT_TRUE(b.mutex.try_lock_for(0s));
}

TEST_F(Mutexes, ACancelWhoseCleanUpMustWaitIsStillReportedAndCleanedUp) {
  b.host.proxy.cut_at(testkit::reply_to(Op::multi, "-lock-"));
  scene.admin.create(scene.path);
  std::stop_source stop;
  auto waiting = b.queue(stop.get_token());
  ASSERT_TRUE(b.host.proxy.wait_until_caught());
  stop.request_stop();
  EXPECT_THAT([&] { waiting.get(); }, fails_with(Errc::cancelled));
  b.host.proxy.heal();
  EXPECT_TRUE(comes_to_have_nodes(scene, 0));
  EXPECT_TRUE(a.mutex.try_lock());
}

TEST_F(Mutexes, TryLockDoesNotMistakeAnOutageForABusyLock) {
  a.host.proxy.cut();
  EXPECT_THAT([&] { return a.mutex.try_lock(50ms); }, fails_with(Errc::timed_out));
}

TEST_F(Mutexes, AnUnlockDuringAnOutageIsRetried) {
  Lock held = a.lock();
  auto next = b.queue();
  a.host.proxy.cut();
  held.unlock();
  EXPECT_TRUE(stays_blocked(next));
  a.host.proxy.heal();
  EXPECT_TRUE(next.get().lease().valid());
}

TEST_F(Mutexes, PassToTheWaiterWhenTheHoldersSessionExpires) {
  User<Mutex> mortal(scene, "mortal", {.timeout = short_timeout});
  Lock lost = mortal.lock();
  auto next = in_background([&] {
    Lock lock = b.lock();
    EXPECT_FALSE(lost.lease().valid());
    return lock;
  });
  mortal.host.proxy.expire_session();
  const Lock held = next.get();
  EXPECT_TRUE(is_told_to_stop(lost));

  lost.unlock();
  EXPECT_FALSE(mortal.mutex.try_lock(patience));
  EXPECT_TRUE(held.lease().valid());
}

TEST_F(Mutexes, AWaiterWhoseSessionExpiresQueuesAgain) {
  User<Mutex> mortal(scene, "mortal", {.timeout = short_timeout});
  Lock held = a.lock();
  auto next = mortal.queue();
  mortal.host.proxy.expire_session();
  EXPECT_TRUE(scene.comes_to_queue({"a", "mortal"}));
  held.unlock();
  EXPECT_GT(next.get().lease().token(), held.lease().token());
}

TEST_F(Mutexes, StayTakenAfterTheHoldersNodeIsDeletedUntilItLetsGo) {
  Lock held = a.lock();
  auto next = b.queue();
  scene.admin.remove(scene.node_of(a.host));
  EXPECT_TRUE(is_told_to_stop(held));
  EXPECT_EQ(held.lease().reason(), Reason::node_deleted);
  EXPECT_TRUE(stays_blocked(next));
  held.unlock();
  EXPECT_TRUE(next.get().lease().valid());
}

TEST_F(Mutexes, ClosingTheClientEndsAWait) {
  const Lock held = a.lock();
  auto waiting = b.queue();
  b.host.client.close();
  EXPECT_THAT([&] { waiting.get(); }, fails_with(Errc::closed));
  EXPECT_THAT([&] { return b.lock(); }, fails_with(Errc::closed));
  EXPECT_TRUE(comes_to_have_nodes(scene, 2));
}

TEST_F(Mutexes, WaitForAForeignLockThatOutlivesItsSession) {
  const std::string lasting =
      scene.admin.create(scene.path + "/lock-", "", testkit::NodeKind::persistent_sequential);
  auto next = a.queue();
  EXPECT_TRUE(stays_blocked(next));
  scene.admin.remove(lasting);
  EXPECT_TRUE(next.get().lease().valid());
}

TEST_F(Mutexes, WorkUnderAChroot) {
  const Client inside({.servers = a.host.proxy.address() + parent_of(scene.path)});
  const Lock held = Mutex(inside, "/node").lock(patience);
  EXPECT_FALSE(b.mutex.try_lock());
}

TEST_F(Mutexes, PutTheClientsAclOnNodesAndParentsAndLeaveNothingWhenDenied) {
  User<Mutex> owner(scene, "owner", {.digest = DigestOptions{"owner", "secret"}});
  const Lock held = owner.lock();
  EXPECT_THAT([&] { return b.lock(); }, fails_with(Errc::denied));
  EXPECT_THAT([&] { b.host.client.set(scene.node_of(owner.host), "x"); }, fails_with(Errc::denied));
  for (const std::string& parent : {scene.path, scene.path + ".hustings", parent_of(scene.path)}) {
    EXPECT_THAT([&] { b.host.client.create(parent + "/intruder"); }, fails_with(Errc::denied));
  }
  EXPECT_TRUE(comes_to_have_nodes(scene, 2));
}

TEST(MutexOnItsOwnServer, HolderAndWaiterBothFinishAcrossARestart) {
  testkit::Ensemble server(quick_expiry());
  Scene scene(long_timeout, server);
  User<Mutex> a(scene, "a");
  User<Mutex> b(scene, "b");
  Lock held = a.lock();
  auto next = b.queue();
  server.restart();
  ASSERT_TRUE(a.host.states.wait_for("connected", 2));
  EXPECT_TRUE(held.lease().valid());
  EXPECT_TRUE(stays_blocked(next));
  held.unlock();
  EXPECT_TRUE(next.get().lease().valid());
}

TEST(MutexOnItsOwnServer, UnusedParentsAreSwept) {
  testkit::Ensemble server({.jvm_flags = {"-Dznode.container.checkIntervalMs=100"}});
  Scene scene(long_timeout, server);
  User<Mutex> a(scene, "a");
  for (int round = 0; round < 2; ++round) {
    a.lock().unlock();
    EXPECT_TRUE(eventually([&] { return !scene.admin.exists(parent_of(scene.path)); }));
  }
}

using SharedMutexes = TwoUsers<SharedMutex>;

TEST_F(SharedMutexes, ServeReadersTogetherAndEveryoneInOrderOfArrival) {
  User<SharedMutex> c(scene, "c");
  Lock first = a.lock_shared();
  Lock second = b.mutex.try_lock_shared().value();
  auto writing = c.queue();
  EXPECT_FALSE(a.mutex.try_lock_shared());
  auto third = a.queue_shared();
  auto fourth = b.queue_shared();

  second.unlock();
  EXPECT_TRUE(stays_blocked(writing));
  first.unlock();
  Lock writer = writing.get();
  EXPECT_TRUE(stays_blocked(third));
  writer.unlock();
  const std::array readers{third.get(), fourth.get()};
  EXPECT_TRUE(readers[0].lease().valid() && readers[1].lease().valid());
}

TEST_F(SharedMutexes, KeepWritersAloneUnderMixedLoad) {
  constexpr int writer = 1000;
  std::atomic<int> inside = 0;
  const auto work = [&](User<SharedMutex>& user, int offset) {
    for (int turn = offset; turn < offset + 30; ++turn) {
      const bool writes = turn % 3 == 0;
      Lock lock = writes ? user.lock() : user.lock_shared();
      const int weight = writes ? writer : 1;
      EXPECT_LE(inside += weight, writer);
      user.host.client.get(scene.path);
      inside -= weight;
      if (turn % 6 != 0) continue;
      ++inside;
      lock.downgrade();
      user.host.client.get(scene.path);
      EXPECT_LT(inside--, writer);
    }
  };
  std::vector<std::jthread> threads;
  threads.reserve(6);
  for (int i = 0; i < 6; ++i) threads.emplace_back(work, std::ref(i % 2 == 0 ? a : b), i);
}

TEST_F(SharedMutexes, AnUpgradeTimesOutAndLeavesNoNode) {
  const Lock reader = a.lock_shared();
  EXPECT_FALSE(a.mutex.try_lock_for(50ms));
  EXPECT_FALSE(a.mutex.try_lock());
  EXPECT_TRUE(comes_to_have_nodes(scene, 2));
}

TEST_F(SharedMutexes, AWriterThatGivesUpLetsTheReadersBehindItIn) {
  const Lock reader = a.lock_shared();
  std::stop_source stop;
  auto writing = b.queue(stop.get_token());
  EXPECT_FALSE(a.mutex.try_lock_shared_for(50ms));
  auto behind = a.queue_shared();
  stop.request_stop();
  EXPECT_THAT([&] { writing.get(); }, fails_with(Errc::cancelled));
  EXPECT_TRUE(behind.get().lease().valid());
}

TEST_F(SharedMutexes, ADowngradeLetsReadersInAndKeepsAQueuedWriterOut) {
  User<SharedMutex> c(scene, "c");
  Lock held = a.lock();
  const Lease lease = held.lease();
  auto reading = b.queue_shared();
  auto writing = c.queue();

  held.downgrade();
  reading.get().unlock();
  EXPECT_TRUE(stays_blocked(writing));
  EXPECT_TRUE(lease.valid());
  EXPECT_EQ(held.lease().token(), lease.token());
  a.host.client.commit(Transaction().guard(lease).check(scene.path));
  held.unlock();
  EXPECT_TRUE(writing.get().lease().valid());
}

TEST_F(SharedMutexes, ADowngradeWhoseReplyIsLostStillHappens) {
  Lock held = a.lock();
  a.host.proxy.drop(testkit::reply_to(Op::multi, "__READ__"));
  held.downgrade();
  EXPECT_TRUE(a.host.proxy.wait_until_caught());
  EXPECT_TRUE(b.mutex.try_lock_shared());
  EXPECT_FALSE(b.mutex.try_lock());
  EXPECT_TRUE(held.lease().valid());
}

TEST_F(SharedMutexes, AnUnlockWhileADowngradeIsInDoubtLeavesNoNode) {
  Lock held = a.lock();
  a.host.proxy.cut_at(testkit::reply_to(Op::multi, "__READ__"));
  EXPECT_THAT([&] { held.downgrade(50ms); }, fails_with(Errc::timed_out));
  ASSERT_TRUE(a.host.proxy.wait_until_caught());
  held.unlock();
  a.host.proxy.heal();
  EXPECT_TRUE(comes_to_have_nodes(scene, 0));
}

TEST_F(SharedMutexes, OnlyAHeldWriteLockCanBeDowngraded) {
  Lock held = a.lock();
  EXPECT_FALSE(a.mutex.try_lock_shared());
  scene.admin.remove(scene.node_of(a.host));
  ASSERT_TRUE(is_told_to_stop(held));
  EXPECT_THAT([&] { held.downgrade(); }, fails_with(Errc::lease_lost));
  held.unlock();
  EXPECT_THAT([&] { a.lock_shared().downgrade(); }, fails_with(Errc::misuse));
  EXPECT_THAT([&] { Mutex(a.host.client, scene.path).lock().downgrade(); },
              fails_with(Errc::misuse));
}

TEST_F(SharedMutexes, StatusTellsReadersFromWritersAndTheNodesHoldTheIds) {
  Lock reader = a.lock_shared();
  auto writing = b.queue();
  const Status line = status(a.host.client, scene.path);
  EXPECT_TRUE(line.leader.value().shared);
  EXPECT_FALSE(line.standbys.at(0).shared);
  EXPECT_THAT(scene.queue(), ElementsAre("a", "b"));
  reader.unlock();
  EXPECT_TRUE(writing.get().lease().valid());
}

TEST_F(SharedMutexes, AReaderGetsInWhenTheWritersSessionDiesAndTheLateUnlockIsHarmless) {
  User<SharedMutex> mortal(scene, "mortal", {.timeout = short_timeout});
  Lock lost = mortal.lock();
  mortal.host.proxy.expire_session();
  const Lock reader = a.lock_shared();
  EXPECT_FALSE(lost.lease().valid());
  lost.unlock();
  EXPECT_FALSE(mortal.mutex.try_lock(patience));
  EXPECT_TRUE(reader.lease().valid());
}

TEST(SharedMutexOnItsOwnServer, AWriterEvictsEverySilentReader) {
  testkit::Ensemble server(endless_sessions());
  Scene scene(short_timeout, server);
  std::deque<User<SharedMutex>> readers;
  std::vector<Lock> held;
  for (const char* id : {"a", "b", "c", "d"}) {
    held.push_back(readers.emplace_back(scene, id).lock_shared());
    readers.back().host.proxy.cut();
  }
  User<SharedMutex> writer(scene, "writer", {.timeout = long_timeout});
  const Lock lock = writer.lock();
  for (const Lock& reader : held) EXPECT_FALSE(reader.lease().valid());
}

}  // namespace
}  // namespace hustings::test
