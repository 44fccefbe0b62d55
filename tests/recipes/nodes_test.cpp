#include "recipes/waits.hpp"

namespace hustings::test {
namespace {

class Nodes : public testing::Test {
 protected:
  std::int32_t version() { return scene.admin.get(path).value().version; }

  Scene scene;
  const std::string& path = scene.path;
  Contender& host = scene.add("host");
  Client& client = host.client;
};

TEST_F(Nodes, AreCreatedReadWrittenAndRemoved) {
  EXPECT_FALSE(client.get(path));
  const std::string bytes("\0\xff\n", 3);
  EXPECT_EQ(client.create(path, bytes), path);
  EXPECT_EQ(client.get(path)->data, bytes);

  client.set(path, "second", 0);
  client.create(path + "/b");
  client.create(path + "/a");
  const Node node = client.get(path).value();
  EXPECT_EQ(node.data, "second");
  EXPECT_EQ(node.version, 1);
  EXPECT_EQ(node.child_count, 2);
  EXPECT_EQ(node.created_zxid, scene.admin.get(path)->czxid);
  EXPECT_GT(node.modified_zxid, node.created_zxid);
  EXPECT_THAT(client.children(path), ElementsAre("a", "b"));

  client.remove(path + "/a");
  EXPECT_THAT(scene.admin.children(path), ElementsAre("b"));
}

TEST_F(Nodes, MayBeEphemeralOrSequential) {
  const std::string first =
      client.create(path + "/n-", "", {.ephemeral = true, .sequential = true});
  EXPECT_EQ(first, path + "/n-0000000000");
  EXPECT_EQ(client.get(first)->ephemeral_owner, client.stats().session_id);
  EXPECT_EQ(client.create(path + "/", "", {.sequential = true}), path + "/0000000001");
  client.close();
  EXPECT_TRUE(comes_to([&] { return scene.admin.children(path); }, ElementsAre("0000000001")));
}

TEST_F(Nodes, NameWhatWentWrong) {
  EXPECT_THAT([&] { client.set(path, "x"); }, fails_with(Errc::no_node, path));
  EXPECT_THAT([&] { client.children(path); }, fails_with(Errc::no_node, path));
  client.create(path + "/child");
  EXPECT_THAT([&] { client.create(path); }, fails_with(Errc::node_exists, path));
  EXPECT_THAT([&] { client.set(path, "x", 7); }, fails_with(Errc::bad_version, path));
  EXPECT_THAT([&] { client.remove(path); }, fails_with(Errc::not_empty, path));
  EXPECT_THAT([&] { client.get("relative"); }, fails_with(Errc::invalid_argument, "slash"));
  client.close();
  EXPECT_THAT([&] { client.get(path); }, fails_with(Errc::closed));
  EXPECT_THAT([&] { client.set(path, "x"); }, fails_with(Errc::closed));
}

TEST_F(Nodes, HoldUpToAMegabyteAndRefuseMoreWithoutLosingTheConnection) {
  client.create(path, std::string(1'000'000, 'x'));
  EXPECT_EQ(client.get(path)->data.size(), 1'000'000);
  EXPECT_THAT([&] { client.set(path, std::string(1 << 20, 'x')); },
              fails_with(Errc::invalid_argument, "limit"));
  EXPECT_EQ(client.stats().reconnects, 0);
}

TEST_F(Nodes, StayInsideTheChroot) {
  Client inside({.servers = host.proxy.address() + path, .timeout = long_timeout});
  EXPECT_EQ(inside.create("/a/b", "x"), "/a/b");
  EXPECT_THAT(inside.commit(Transaction().create("/c")), ElementsAre("/c"));
  EXPECT_THAT(inside.children("/"), ElementsAre("a", "c"));
  EXPECT_EQ(scene.admin.get(path + "/a/b").value().data, "x");
}

TEST_F(Nodes, ATransactionCommitsWhollyOrNotAtAll) {
  client.create(path + "/old");
  const auto move = [&](std::int32_t expected) {
    return client.commit(Transaction()
                             .create(path + "/new-", "", {.sequential = true})
                             .remove(path + "/old")
                             .check(path, expected)
                             .set(path, "moved"));
  };
  EXPECT_THAT([&] { move(1); }, fails_with(Errc::bad_version, "check " + path));
  EXPECT_THAT(client.children(path), ElementsAre("old"));
  EXPECT_THAT(move(0), ElementsAre(path + "/new-0000000001"));
  EXPECT_THAT(client.children(path), ElementsAre("new-0000000001"));
  EXPECT_EQ(client.get(path)->data, "moved");
}

TEST_F(Nodes, AReadWhoseReplyIsLostIsRetried) {
  client.create(path, "data");
  host.proxy.drop(testkit::reply_to(Op::get_data));
  EXPECT_EQ(client.get(path).value().data, "data");
  EXPECT_TRUE(host.proxy.wait_until_caught());
}

TEST_F(Nodes, AWriteWhoseReplyIsLostIsUnknownAndNotRepeated) {
  client.create(path);
  host.proxy.drop(testkit::reply_to(Op::multi));
  EXPECT_THAT([&] { client.create(path + "/n-", "", {.sequential = true}); },
              fails_with(Errc::unknown_outcome));
  EXPECT_THAT(client.children(path), ElementsAre("n-0000000000"));
}

TEST_F(Nodes, AWriteThatIsLostOnItsWayIsUnknownAndNotRepeated) {
  client.create(path, "old");
  host.proxy.drop(testkit::request(Op::multi));
  EXPECT_THAT([&] { client.set(path, "new"); }, fails_with(Errc::unknown_outcome));
  EXPECT_EQ(client.get(path)->data, "old");
}

TEST_F(Nodes, AWriteThatIsCancelledAfterSendingIsUnknown) {
  client.create(path);
  host.proxy.hold(testkit::request(Op::multi));
  std::stop_source stop;
  auto write = in_background([&] { client.set(path, "new", {}, stop.get_token()); });
  ASSERT_TRUE(host.proxy.wait_until_caught());
  stop.request_stop();
  EXPECT_THAT([&] { write.get(); }, fails_with(Errc::unknown_outcome));
  host.proxy.release();
  EXPECT_EQ(client.get(path)->data, "new");
}

TEST_F(Nodes, AWriteThatTimesOutOrIsCancelledBeforeSendingNeverHappens) {
  client.create(path);
  std::stop_source stop;
  stop.request_stop();
  EXPECT_THAT([&] { client.set(path, "x", {}, stop.get_token()); }, fails_with(Errc::cancelled));

  host.proxy.cut();
  ASSERT_TRUE(host.states.wait_for("suspended"));
  EXPECT_THAT([&] { client.set(path, "x", {}, 50ms); }, fails_with(Errc::timed_out));
  auto patient = in_background([&] { client.set(path, "patient"); });
  EXPECT_TRUE(stays_blocked(patient));
  host.proxy.heal();
  patient.get();
  EXPECT_EQ(version(), 1);
}

TEST_F(Nodes, WorkAgainAfterExpiry) {
  Contender& brief = scene.add("brief", {}, {.timeout = short_timeout});
  client.create(path, "kept");
  ASSERT_TRUE(brief.client.wait_until_connected(patience));
  brief.proxy.expire_session();
  EXPECT_EQ(brief.client.get(path, patience).value().data, "kept");
  EXPECT_GE(brief.client.stats().expiries, 1);
}

class Guarded : public testing::TestWithParam<Layout> {
 protected:
  Guarded() { scene.admin.create(target, "untouched"); }

  void write(Client& client, const Lease& lease, const std::string& data) const {
    client.commit(Transaction().guard(lease).set(target, data), patience);
  }

  Scene scene;
  const std::string target = parent_of(scene.path) + "/target";
};

TEST_P(Guarded, WritesCommitOnlyDuringTheTerm) {
  Contender& a = elect(scene, "a", {.layout = GetParam()});
  const Lease first = a.election->lease();
  write(a.client, first, "first");
  EXPECT_THAT([&] { a.client.commit(Transaction().guard(first).remove(target + "/missing")); },
              fails_with(Errc::no_node, "missing"));

  a.election->resign();
  ASSERT_TRUE(a.events.wait_for("elected", 2));
  EXPECT_THAT([&] { write(a.client, first, "stale"); }, fails_with(Errc::lease_lost));
  EXPECT_THAT([&] { write(a.client, Lease(), "never valid"); }, fails_with(Errc::lease_lost));
  EXPECT_EQ(scene.admin.get(target)->data, "first");
}

TEST_P(Guarded, AWriteThatArrivesAfterTheTermIsRefusedByTheServer) {
  Contender& a = elect(scene, "a", {.layout = GetParam()});
  Contender& b = enter(scene, "b", {.layout = GetParam()});
  // On a connection of its own, the write is overtaken by the release.
  Contender& writer = scene.add("writer");
  writer.proxy.hold(testkit::request(Op::multi, "late"));
  auto late = in_background([&] { write(writer.client, a.election->lease(), "late"); });
  ASSERT_TRUE(writer.proxy.wait_until_caught());

  a.election->stop();
  write(b.client, b.election->wait_for_leadership(patience).value(), "successor");
  writer.proxy.release();
  EXPECT_THAT([&] { late.get(); }, fails_with(Errc::lease_lost));
  EXPECT_EQ(scene.admin.get(target)->data, "successor");
}

TEST_P(Guarded, AWriteMayFinishTheWorkWhileTheTermWindsDown) {
  Gate stopping;
  Contender& a = elect(scene, "a", {.on_deposed = stopping.waiter(), .layout = GetParam()});
  const Lease lease = a.election->lease();
  a.election->request_stop();
  ASSERT_TRUE(a.events.wait_for("deposed"));
  write(a.client, lease, "checkpoint");
  EXPECT_EQ(scene.admin.get(target)->data, "checkpoint");
}

INSTANTIATE_TEST_SUITE_P(Layouts, Guarded, testing::Values(Layout::latch, Layout::race),
                         layout_name);

TEST_F(Nodes, ATransactionWithTwoGuardsNeedsBothLocks) {
  const Lock from = Mutex(client, path + "/from").lock();
  Lock to = SharedMutex(client, path + "/to").lock_shared();
  const Transaction both = Transaction().guard(from.lease()).guard(to.lease()).set(path, "x");
  client.commit(both);
  to.unlock();
  EXPECT_THAT([&] { client.commit(both); }, fails_with(Errc::lease_lost));
  EXPECT_EQ(version(), 1);
}

}  // namespace
}  // namespace hustings::test
