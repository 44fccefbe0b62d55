#include "recipes/waits.hpp"

namespace hustings::test {
namespace {

using testkit::NodeKind;

ElectionOptions racing(RaceOptions race = {}) { return {.layout = Layout::race, .race = race}; }

/// Longer than any test, so whoever leads has not waited for it.
constexpr RaceOptions endless_delay{.delay = 1h};

/// The transactions that win and release are the only ones that name the winner node.
testkit::Match win_or_release() { return testkit::request(Op::multi, "/winner"); }
testkit::Match reply_to_win() { return testkit::reply_to(Op::multi, "/winner"); }

/// Enters, and waits until it has read the master and the winner node, so that its delay applies.
Contender& stand_by(Scene& scene, const std::string& id, RaceOptions race) {
  Contender& standby = scene.add(id, racing(race));
  standby.proxy.hold(testkit::reply_to(Op::get_data, "/winner"));
  standby.election->start();
  EXPECT_TRUE(standby.proxy.wait_until_caught());
  standby.proxy.release();
  EXPECT_TRUE(standby.client.get(scene.path));
  return standby;
}

/// How long after `end_term` began `next` was elected.
template <class Action>
Clock::duration gap(const Contender& next, Action end_term) {
  const std::size_t terms = next.events.count("elected");
  const auto began = Clock::now();
  end_term();
  EXPECT_TRUE(next.events.wait_for("elected", terms + 1));
  return Clock::now() - began;
}

TEST(Race, TheWinnerOwnsTheNodeAndTheStandbysAreListedInOrderOfArrival) {
  Scene scene;
  Contender& a = elect(scene, "a", racing());
  Contender& c = enter(scene, "c", racing());
  Contender& b = enter(scene, "b", racing());

  const testkit::Node master = scene.admin.get(scene.path).value();
  EXPECT_EQ(master.data, "a");
  EXPECT_EQ(master.ephemeral_owner, a.client.stats().session_id);
  EXPECT_EQ(master.czxid, a.election->lease().token());
  EXPECT_EQ(b.election->leader()->token, master.czxid);
  EXPECT_THAT(ids_at(b.client, scene.path), ElementsAre("a", "c", "b"));

  c.election->stop();
  EXPECT_TRUE(comes_to([&] { return ids_at(b.client, scene.path); }, ElementsAre("a", "b")));
  EXPECT_TRUE(stays_standby(b));
}

TEST(Race, StoresAJavaSerializedNameOnRequest) {
  using namespace std::string_literals;
  Scene scene;
  elect(scene, "abc", racing({.java_serialized = true}));
  EXPECT_EQ(scene.admin.get(scene.path)->data, "\xAC\xED\0\5t\0\3abc"s);
}

TEST(Race, TenContendersNeverOverlap) {
  Scene scene;
  ElectionOptions options = racing();
  options.max_term = 30ms;
  for (int i = 0; i < 10; ++i) scene.add(std::to_string(i), options).election->start();
  EXPECT_TRUE(eventually([&] { return scene.referee.history().terms().size() >= 30; }));
}

TEST(Race, RefusesAPersistentNode) {
  Scene scene;
  scene.admin.create(scene.path);
  Contender& a = scene.add("a", racing());
  a.election->start();
  EXPECT_THAT([&] { a.election->wait_for_leadership(patience); },
              fails_with(Errc::layout_conflict, "is not ephemeral"));
  EXPECT_TRUE(comes_to_have_nodes(scene, 0));
}

TEST(RaceDelay, SeparatesOneTermFromTheNext) {
  Scene scene;
  Contender& a = elect(scene, "a", racing());
  Contender& b = stand_by(scene, "b", {.delay = 500ms});
  EXPECT_GE(gap(b, [&] { a.election->stop(); }), 500ms);
}

TEST(RaceDelay, AppliesToALeaderThatResigned) {
  Scene scene;
  Contender& a = elect(scene, "a", racing({.delay = 500ms}));
  EXPECT_GE(gap(a, [&] { a.election->resign(); }), 500ms);
}

TEST(RaceDelay, SparesTheLastLeaderSoThatABlipDoesNotMoveTheRole) {
  Scene scene;
  Contender& a = elect(scene, "a", racing(endless_delay), {.timeout = short_timeout});
  const std::int64_t first = a.election->leader(patience).value_or(Participant{}).token;
  gap(a, [&] { scene.admin.remove(scene.path); });
  gap(a, [&] { a.proxy.expire_session(); });
  EXPECT_GT(a.election->wait_for_leadership(patience).value().token(), first);
}

TEST(RaceDelay, KeepsStandbysOutWhileTheLastLeaderComesBack) {
  Scene scene;
  Contender& a = elect(scene, "a", racing(endless_delay));
  Contender& b = stand_by(scene, "b", endless_delay);
  gap(a, [&] { scene.admin.remove(scene.path); });
  EXPECT_THAT(b.events.events(), IsEmpty());
}

TEST(RaceDelay, AppliesToTheLastLeaderWithoutTheExemption) {
  Scene scene;
  Contender& a = elect(scene, "a", racing({.delay = 500ms, .exempt_last_leader = false}));
  EXPECT_GE(gap(a, [&] { scene.admin.remove(scene.path); }), 500ms);
}

class MaxTerm : public testing::TestWithParam<Layout> {};

TEST_P(MaxTerm, MakesTheLeaderResignAndRejoin) {
  Scene scene;
  const auto began = Clock::now();
  Contender& a = scene.add("a", {.layout = GetParam(), .max_term = 300ms});
  a.election->start();
  ASSERT_TRUE(a.events.wait_for("deposed: max_term"));
  EXPECT_GE(Clock::now() - began, 300ms);

  Contender& b = scene.add("b", {.layout = GetParam()});
  b.election->start();
  ASSERT_TRUE(b.comes_to_lead());
  EXPECT_TRUE(comes_to([&] { return ids_at(b.client, scene.path); }, ElementsAre("b", "a")));
}

INSTANTIATE_TEST_SUITE_P(Layouts, MaxTerm, election_layouts(), layout_name);

TEST(RaceHazards, ADeletionRightAfterAFailedCreateIsNoticed) {
  Scene scene;
  Contender& b = scene.add("b", racing());
  b.proxy.hold(win_or_release());
  b.election->start();
  ASSERT_TRUE(b.proxy.wait_until_caught());
  Contender& a = elect(scene, "a", racing());

  b.proxy.blackhole(Direction::to_client);
  b.proxy.release();
  ASSERT_TRUE(stays_standby(b));
  a.election->stop();
  ASSERT_TRUE(comes_to_have_nodes(scene, 1));
  b.proxy.heal();
  EXPECT_TRUE(b.comes_to_lead());
}

TEST(RaceHazards, ADeletionJustBeforeAnyOfAStandbysReadsIsNoticed) {
  for (std::size_t earlier_reads = 0; earlier_reads < 3; ++earlier_reads) {
    Scene scene;
    Contender& a = elect(scene, "a", racing());
    Contender& b = scene.add("b", racing());
    b.proxy.hold({Direction::to_server, Op::get_data, scene.path, earlier_reads});
    b.election->start();
    ASSERT_TRUE(b.proxy.wait_until_caught());
    a.election->stop();
    ASSERT_TRUE(comes_to_have_nodes(scene, 1));
    b.proxy.release();
    EXPECT_TRUE(b.comes_to_lead());
  }
}

TEST(RaceHazards, ALateReleaseSparesAForeignSuccessor) {
  Scene scene;
  Contender& a = elect(scene, "a", racing());
  a.proxy.hold(win_or_release());
  a.election->stop();
  ASSERT_TRUE(a.proxy.wait_until_caught());
  scene.admin.remove(scene.path);
  scene.admin.create(scene.path, "foreign", NodeKind::ephemeral);

  a.proxy.release();
  EXPECT_TRUE(comes_to_have_nodes(scene, 1));
  EXPECT_THAT(ids_at(a.client, scene.path), ElementsAre("foreign"));
  scene.admin.remove(scene.path);
}

TEST(RaceHazards, ASilentWinnerIsEvictedAndItsLateReleaseSparesItsSuccessor) {
  testkit::Ensemble server(endless_sessions());
  Scene scene(long_timeout, server);
  Contender& a = elect(scene, "a", racing(), {.timeout = short_timeout});
  Contender& b = enter(scene, "b", racing());

  a.proxy.blackhole();
  ASSERT_TRUE(b.comes_to_lead());
  EXPECT_FALSE(a.election->is_leader());
  a.proxy.heal();
  EXPECT_TRUE(comes_to([&] { return ids_at(b.client, scene.path); }, ElementsAre("b", "a")));
  EXPECT_EQ(scene.admin.get(scene.path).value().czxid, b.election->lease().token());
  EXPECT_THAT(b.events.events(), ElementsAre("elected"));
}

TEST(RaceHazards, AStopRemovesTheNodeThoughTheConnectionIsDown) {
  Scene scene;
  Contender& a = elect(scene, "a", racing());
  a.proxy.cut();
  a.election->stop();
  a.proxy.heal();
  EXPECT_TRUE(comes_to_have_nodes(scene, 0));
  EXPECT_EQ(a.client.stats().expiries, 0);
}

TEST(RaceHazards, AStopRemovesTheNodeThoughSomebodyWroteToIt) {
  Scene scene;
  Contender& a = elect(scene, "a", racing());
  scene.admin.set(scene.path, "edited");
  a.election->stop();
  EXPECT_TRUE(comes_to_have_nodes(scene, 0));
}

TEST(RaceHazards, AStopWhileAWinIsInDoubtRemovesTheNode) {
  Scene scene;
  Contender& a = scene.add("a", racing());
  a.proxy.cut_at(reply_to_win());
  a.election->start();
  ASSERT_TRUE(a.proxy.wait_until_caught());
  ASSERT_TRUE(scene.admin.exists(scene.path));
  a.election->stop();
  a.proxy.heal();
  EXPECT_TRUE(comes_to_have_nodes(scene, 0));
  EXPECT_THAT(a.events.events(), IsEmpty());
}

TEST(RaceHazards, AWinWhoseReplyWasLostStillCounts) {
  Scene scene;
  Contender& a = scene.add("a", racing());
  a.proxy.cut_at(reply_to_win());
  a.election->start();
  ASSERT_TRUE(a.proxy.wait_until_caught());
  const std::int64_t czxid = scene.admin.get(scene.path).value().czxid;
  a.proxy.heal();
  ASSERT_TRUE(a.comes_to_lead());
  EXPECT_EQ(a.election->lease().token(), czxid);
}

TEST(RaceHazards, AfterTheNodeIsDeletedNobodyWinsUntilTheLeaderHasStopped) {
  Scene scene;
  Gate stopping;
  ElectionOptions slow = racing({.delay = 1h, .exempt_last_leader = false});
  slow.on_deposed = stopping.waiter();
  Contender& a = elect(scene, "a", slow);
  Contender& b = enter(scene, "b", racing());

  scene.admin.remove(scene.path);
  ASSERT_TRUE(a.events.wait_for("deposed: node_deleted"));
  EXPECT_TRUE(stays_standby(b));
  stopping.open();
  EXPECT_TRUE(b.comes_to_lead());
}

TEST(RaceOutages, ADisconnectMovesNothing) {
  Scene scene;
  Contender& a = elect(scene, "a", racing());
  Contender& b = enter(scene, "b", racing());
  a.proxy.disconnect();
  b.proxy.disconnect();
  ASSERT_TRUE(a.states.wait_for("connected", 2));
  EXPECT_TRUE(stays_standby(b));
  EXPECT_THAT(a.events.events(), ElementsAre("elected"));

  b.proxy.cut();
  a.election->stop();
  ASSERT_TRUE(comes_to_have_nodes(scene, 1));
  b.proxy.heal();
  EXPECT_TRUE(b.comes_to_lead());
}

TEST(RaceOutages, AStandbyWhoseSessionExpiredRacesAgain) {
  Scene scene;
  Contender& a = elect(scene, "a", racing());
  Contender& b = enter(scene, "b", racing(), {.timeout = short_timeout});
  b.proxy.expire_session();
  EXPECT_TRUE(comes_to([&] { return ids_at(a.client, scene.path); }, ElementsAre("a", "b")));
  a.election->stop();
  EXPECT_TRUE(b.comes_to_lead());
}

}  // namespace
}  // namespace hustings::test
