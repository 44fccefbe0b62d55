#include "peers/peer.hpp"
#include "recipes/waits.hpp"

namespace hustings::test {
namespace {

// Beyond the basic plane, where Java's serialized form is not UTF-8.
const std::string ours = "ours-é-🗳";
const std::string theirs = "theirs-ü-🐍";

[[nodiscard]] bool stays_waiting(const Peer& peer) {
  return throughout(a_while, [&] { return !peer.holds(); });
}

class Interop : public testing::Test {
 protected:
  static void SetUpTestSuite() { start_peers(); }
  Interop() { scene.admin.create(parent_of(scene.path)); }

  /// Starts the scene's one peer, and waits until it holds.
  void peer_takes(Recipe recipe) {
    peer.emplace(recipe, scene.path, theirs);
    ASSERT_TRUE(peer->wait_until_holds());
  }

  /// Starts the peer, and sees that it waits. A racer has no node meanwhile.
  void peer_queues(Recipe recipe) {
    peer.reset();
    const std::size_t ahead = scene.queue().size();
    peer.emplace(recipe, scene.path, theirs);
    if (recipe != Recipe::plain_race) {
      ASSERT_TRUE(eventually([&] { return scene.queue().size() > ahead; }));
    }
    ASSERT_TRUE(stays_waiting(*peer));
  }

  Scene scene;
  std::optional<Peer> peer;
};

struct Pairing {
  Recipe recipe;
  Layout layout;
};

void PrintTo(const Pairing& pairing, std::ostream* out) {
  *out << to_string(pairing.recipe) << "_with_" << to_string(pairing.layout);
}

class Paired : public Interop, public testing::WithParamInterface<Pairing> {
 protected:
  const Recipe recipe = GetParam().recipe;
  const Layout layout = GetParam().layout;
  ElectionOptions options{.layout = layout, .race = {.java_serialized = layout == Layout::race}};
};

using SharedElection = Paired;

TEST_P(SharedElection, ThePeerLeadsFirstAndLeaves) {
  peer_takes(recipe);
  Contender& contender = enter(scene, ours, options);
  EXPECT_TRUE(stays_standby(contender));
  const Participant leader = contender.election->leader().value();
  EXPECT_EQ(leader.id, theirs);
  EXPECT_TRUE(leader.foreign);
  EXPECT_EQ(leader.layout, layout);
  EXPECT_THAT([&] { step_down(contender.client, scene.path); },
              fails_with(Errc::refused, "foreign"));

  peer->leave();
  ASSERT_TRUE(contender.comes_to_lead());
  EXPECT_GT(contender.election->lease().token(), leader.token);
  EXPECT_THAT(peer->participants(), ElementsAre(ours));
}

TEST_P(SharedElection, ThePeerLeadsFirstAndLosesItsSession) {
  peer_takes(recipe);
  // However short our timeout, a peer that writes no heartbeats is not evicted.
  Contender& contender = enter(scene, ours, options, {.timeout = 400ms});
  EXPECT_TRUE(throughout(800ms, [&] { return !contender.election->is_leader(); }));
  peer.reset();
  EXPECT_TRUE(contender.comes_to_lead());
}

TEST_P(SharedElection, WeLeadFirstPublishAndStepDown) {
  Gate stopping;
  options.on_deposed = stopping.waiter();
  if (layout == Layout::race) options.race.delay = 1h;
  Contender& contender = elect(scene, ours, options);
  peer_queues(recipe);
  EXPECT_EQ(peer->participants().at(0), ours);

  // A write to the leader's node would cost a LeaderLatch its watch.
  contender.election->publish("address");
  ASSERT_TRUE(eventually([&] { return contender.election->leader()->data == "address"; }));
  auto successor = in_background([&] { return step_down(contender.client, scene.path); });
  EXPECT_TRUE(contender.events.wait_for("deposed: stepped_down"));
  EXPECT_TRUE(stays_waiting(*peer));
  stopping.open();
  EXPECT_TRUE(peer->wait_until_holds());
  EXPECT_EQ(successor.get().id, theirs);
}

TEST_P(SharedElection, WeLeadFirstAreCutOffAndComeBack) {
  Contender& contender = elect(scene, ours, options, {.timeout = short_timeout});
  contender.proxy.blackhole();
  peer_takes(recipe);
  EXPECT_FALSE(contender.election->lease().valid());

  contender.proxy.heal();
  EXPECT_TRUE(
      comes_to([&] { return ids_at(contender.client, scene.path); }, ElementsAre(theirs, ours)));
  peer->leave();
  EXPECT_TRUE(contender.comes_to_lead());
}

TEST_P(SharedElection, AnObserverFollowsThePeer) {
  const LeaderObserver observer(scene.add("onlooker").client, scene.path);
  ASSERT_TRUE(eventually([&] { return observer.view().known; }));
  peer_takes(recipe);
  EXPECT_EQ(observer.wait_for_leader(patience).value().id, theirs);
  peer->leave();
  EXPECT_TRUE(eventually([&] { return observer.view() == LeaderView{.known = true}; }));
}

INSTANTIATE_TEST_SUITE_P(Peers, SharedElection,
                         testing::Values(Pairing{Recipe::leader_latch, Layout::latch},
                                         Pairing{Recipe::leader_selector, Layout::selector},
                                         Pairing{Recipe::kazoo_election, Layout::kazoo},
                                         Pairing{Recipe::plain_race, Layout::race}),
                         testing::PrintToStringParamName());

class SharedLock : public Paired {
 protected:
  Lock lock(const Client& client) const {
    if (layout == Layout::read_write) return SharedMutex(client, scene.path, {ours}).lock(patience);
    return Mutex(client, scene.path, {ours}, layout).lock(patience);
  }
};

TEST_P(SharedLock, PassesFromThePeerToUsAndBack) {
  const Client& client = scene.add("host").client;
  peer_takes(recipe);
  auto waiting = queue_up(scene, [&] { return lock(client); });
  EXPECT_TRUE(stays_blocked(waiting));
  EXPECT_THAT(ids_at(client, scene.path), ElementsAre(theirs, ours));
  peer->leave();
  Lock held = waiting.get();

  peer_queues(recipe);
  // Each side of Curator's read-write lock lists only its own kind.
  EXPECT_EQ(peer->participants().at(0), recipe == Recipe::read_lock ? theirs : ours);
  held.unlock();
  EXPECT_TRUE(peer->wait_until_holds());
}

TEST_P(SharedLock, PassesOnWhenEitherSideLosesItsSession) {
  Contender& host = scene.add("host", {}, {.timeout = short_timeout});
  peer_takes(recipe);
  auto waiting = queue_up(scene, [&] { return lock(host.client); });
  peer.reset();
  const Lock held = waiting.get();

  host.proxy.cut();
  peer_takes(recipe);
  EXPECT_FALSE(held.lease().valid());
}

INSTANTIATE_TEST_SUITE_P(Peers, SharedLock,
                         testing::Values(Pairing{Recipe::mutex, Layout::selector},
                                         Pairing{Recipe::kazoo_lock, Layout::kazoo},
                                         Pairing{Recipe::write_lock, Layout::read_write},
                                         Pairing{Recipe::read_lock, Layout::read_write}),
                         testing::PrintToStringParamName());

TEST_F(Interop, OurReaderSharesWithCuratorsReaderAndNotWithItsWriter) {
  const SharedMutex mutex(scene.add("host").client, scene.path, {ours});
  peer_takes(Recipe::read_lock);
  Lock reader = mutex.try_lock_shared().value();
  EXPECT_THAT(peer->participants(), ElementsAre(theirs, ours));

  peer_queues(Recipe::write_lock);
  reader.unlock();
  ASSERT_TRUE(peer->wait_until_holds());
  auto reading = queue_up(scene, [&] { return mutex.lock_shared(patience); });
  EXPECT_TRUE(stays_blocked(reading));
  peer.reset();
  EXPECT_TRUE(reading.get().lease().valid());
}

TEST_F(Interop, OurDowngradeLetsCuratorsReaderInAndKeepsItsWriterOut) {
  Lock held = SharedMutex(scene.add("host").client, scene.path).lock();
  peer_queues(Recipe::read_lock);
  const Peer writer(Recipe::write_lock, scene.path, "writer");
  ASSERT_TRUE(eventually([&] { return scene.queue().size() == 3; }));

  held.downgrade();
  ASSERT_TRUE(peer->wait_until_holds());
  peer.reset();
  EXPECT_TRUE(stays_waiting(writer));
  held.unlock();
  EXPECT_TRUE(writer.wait_until_holds());
}

TEST_F(Interop, EitherSideWaitsAtTheOthersBarrier) {
  const Barrier barrier(scene.add("host").client, scene.path);
  peer_takes(Recipe::barrier_keeper);
  auto waiting = in_background([&] { return barrier.wait(patience); });
  EXPECT_TRUE(stays_blocked(waiting));
  peer->leave();
  EXPECT_TRUE(waiting.get());

  barrier.set();
  peer.emplace(Recipe::barrier_waiter, scene.path, theirs);
  EXPECT_TRUE(stays_waiting(*peer));
  barrier.remove();
  EXPECT_TRUE(peer->wait_until_holds());
}

class SharedDoubleBarrier : public Interop {
 protected:
  void peer_arrives() {
    peer.emplace(Recipe::double_barrier, scene.path, theirs, PeerOptions{.parties = 2});
  }
  void both_enter() {
    peer_arrives();
    ASSERT_TRUE(barrier.enter(patience));
    ASSERT_TRUE(peer->wait_until_holds());
  }

  Contender& host = scene.add("host");
  DoubleBarrier barrier{host.client, scene.path, 2};
};

// The random names decide who stays to the end, so a few rounds see it both ways.
TEST_F(SharedDoubleBarrier, EachSideWaitsForTheOtherToEnterAndToLeave) {
  for (int round = 0; round < 3; ++round) {
    peer_arrives();
    ASSERT_TRUE(stays_waiting(*peer));
    ASSERT_TRUE(barrier.enter(patience));
    peer->leave();
    ASSERT_TRUE(throughout(a_while, [&] { return !peer->has_left(); }));
    ASSERT_TRUE(barrier.leave(patience));
    ASSERT_TRUE(eventually([&] { return peer->has_left(); }));

    auto entering = in_background([&] { return barrier.enter(patience); });
    ASSERT_TRUE(stays_blocked(entering));
    peer_arrives();
    ASSERT_TRUE(entering.get());
    auto leaving = in_background([&] { return barrier.leave(patience); });
    ASSERT_TRUE(stays_blocked(leaving));
    peer->leave();
    ASSERT_TRUE(leaving.get());
    ASSERT_TRUE(eventually([&] { return peer->has_left(); }));
  }
}

TEST_F(SharedDoubleBarrier, EitherSideLeavesWhenTheOtherDiesInside) {
  both_enter();
  peer.reset();
  ASSERT_TRUE(barrier.leave(patience));
  both_enter();
  peer->leave();
  host.client.close();
  EXPECT_TRUE(eventually([&] { return peer->has_left(); }));
}

TEST_F(Interop, EachSideSeesTheOthersGroupMemberComeAndGo) {
  Contender& host = scene.add("host", {}, {.timeout = short_timeout});
  Recorder sizes;
  Group group(host.client, scene.path,
              {.on_change = [&](const Members& all) { sizes.add(std::to_string(all.size())); }});
  group.join("cpp", "old");
  peer.emplace(Recipe::group_member, scene.path, "java");
  const auto peers_view = [&] { return peer->participants(); };
  EXPECT_TRUE(comes_to(peers_view, ElementsAre("cpp=old", "java=data of java")));
  EXPECT_TRUE(comes_to([&] { return group.members(patience); },
                       Members{{"cpp", "old"}, {"java", "data of java"}}));

  host.proxy.cut();
  EXPECT_TRUE(comes_to(peers_view, ElementsAre("java=data of java")));
  group.publish("new");
  host.proxy.heal();
  EXPECT_TRUE(comes_to(peers_view, ElementsAre("cpp=new", "java=data of java")));
  ASSERT_TRUE(sizes.wait_for("2"));
  peer.reset();
  EXPECT_TRUE(eventually([&] { return sizes.events().back() == "1"; }));
}

std::string advice_to_use(Layout layout) {
  return "use the " + std::string(to_string(layout)) + " layout";
}

void expect_refusal(Scene& scene, Layout given, Layout needed) {
  Contender& contender = scene.add("refused", {.layout = given});
  contender.election->start();
  EXPECT_THAT([&] { contender.election->wait_for_leadership(patience); },
              fails_with(Errc::layout_conflict, advice_to_use(needed)));
  EXPECT_THAT(contender.events.events(), IsEmpty());
}

/// A peer, the layout that it needs, and a different one that Hustings is given.
struct Mismatch {
  Pairing peer;
  Layout layout;
};

void PrintTo(const Mismatch& mismatch, std::ostream* out) {
  PrintTo(Pairing{mismatch.peer.recipe, mismatch.layout}, out);
}

std::vector<Mismatch> mismatches() {
  std::vector<Mismatch> all;
  for (const Pairing peer :
       {Pairing{Recipe::leader_latch, Layout::latch},
        Pairing{Recipe::leader_selector, Layout::selector},
        Pairing{Recipe::kazoo_election, Layout::kazoo}, Pairing{Recipe::plain_race, Layout::race},
        Pairing{Recipe::write_lock, Layout::read_write}}) {
    for (const Layout layout : {Layout::latch, Layout::selector, Layout::kazoo, Layout::race}) {
      if (layout != peer.layout) all.push_back({peer, layout});
    }
  }
  return all;
}

class MixedWithAPeer : public Interop, public testing::WithParamInterface<Mismatch> {
 protected:
  const Pairing other = GetParam().peer;
  const Layout layout = GetParam().layout;
};

TEST_P(MixedWithAPeer, WeRefuseToJoinAndNameTheLayout) {
  peer_takes(other.recipe);
  expect_refusal(scene, layout, other.layout);
  EXPECT_TRUE(comes_to_have_nodes(scene, 1));
}

TEST_P(MixedWithAPeer, WeStopLeadingUnlessThePeerIsShutOut) {
  Contender& contender = elect(scene, ours, {.layout = layout});
  peer.emplace(other.recipe, scene.path, theirs);
  if (layout == Layout::race || other.layout == Layout::race) {
    // A racer finds the node taken, and a queue cannot grow under an ephemeral node.
    EXPECT_TRUE(throughout(a_while, [&] { return contender.election->is_leader(); }));
    EXPECT_THAT(ids_at(contender.client, scene.path), ElementsAre(ours));
    return;
  }
  ASSERT_TRUE(contender.events.wait_for("deposed: layout_conflict"));
  EXPECT_TRUE(contender.errors.wait_for(advice_to_use(other.layout)));
  EXPECT_TRUE(stays_standby(contender));
  peer.reset();
  EXPECT_TRUE(contender.comes_to_lead());
}

INSTANTIATE_TEST_SUITE_P(Layouts, MixedWithAPeer, testing::ValuesIn(mismatches()),
                         testing::PrintToStringParamName());

class MixedAmongOurselves : public testing::TestWithParam<Layout> {};

TEST_P(MixedAmongOurselves, TheOlderLeadsOnAndTheYoungerAreRefused) {
  Scene scene;
  Contender& older = elect(scene, "older", {.layout = GetParam()});
  for (const Layout layout : {Layout::latch, Layout::selector, Layout::kazoo, Layout::race}) {
    if (layout != GetParam()) expect_refusal(scene, layout, GetParam());
  }
  EXPECT_THAT([&] { return SharedMutex(older.client, scene.path).lock(patience); },
              fails_with(Errc::layout_conflict, advice_to_use(GetParam())));
  EXPECT_TRUE(comes_to([&] { return ids_at(older.client, scene.path); }, ElementsAre("older")));
  EXPECT_TRUE(throughout(a_while, [&] { return older.election->is_leader(); }));
  EXPECT_THAT(older.events.events(), ElementsAre("elected"));
}

TEST_P(MixedAmongOurselves, OfThoseThatStartTogetherOneLeads) {
  Scene scene;
  scene.add("first", {.layout = GetParam()});
  for (const Layout layout : {Layout::latch, Layout::selector, Layout::kazoo, Layout::race}) {
    if (layout != GetParam()) scene.add(std::string(to_string(layout)), {.layout = layout});
  }
  for (Contender& each : scene.contenders) ASSERT_TRUE(each.client.wait_until_connected());
  for (Contender& each : scene.contenders) each.election->start();
  const auto outcomes = [&] {
    std::vector<std::string> all;
    all.reserve(scene.contenders.size());
    for (const Contender& each : scene.contenders) {
      all.emplace_back(each.election->failure()     ? "refused"
                       : each.election->is_leader() ? "leads"
                                                    : "waits");
    }
    return all;
  };
  EXPECT_TRUE(
      comes_to(outcomes, testing::UnorderedElementsAre("leads", "refused", "refused", "refused")));
}

INSTANTIATE_TEST_SUITE_P(Layouts, MixedAmongOurselves, election_layouts(), layout_name);

TEST(MixedAmongOurselvesBetweenTerms, ARefusedQueueContenderDoesNotBlockTheRace) {
  Scene scene;
  Contender& racer = elect(scene, "racer", {.layout = Layout::race});
  Contender& standby = enter(scene, "standby", {.layout = Layout::race});
  standby.proxy.hold(testkit::request(Op::multi, "/winner"));
  racer.election->stop();
  ASSERT_TRUE(standby.proxy.wait_until_caught());
  expect_refusal(scene, Layout::latch, Layout::race);
  standby.proxy.release();
  EXPECT_TRUE(standby.comes_to_lead());
  EXPECT_THAT(standby.errors.events(), IsEmpty());
}

}  // namespace
}  // namespace hustings::test
