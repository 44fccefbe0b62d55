// Single messages that are lost, late or malformed. The session survives all of these.

#include "election/scene.hpp"

namespace hustings::test {
namespace {

using namespace std::string_literals;
using testkit::reply_to;
using testkit::request;

const testkit::Match join_request = request(Op::multi, "-latch-");
const testkit::Match join_reply = reply_to(Op::multi, "-latch-");

TEST(LostMessages, ALostCreateReplyLeavesNoOrphan) {
  Scene scene;
  Contender& a = scene.lead("a");
  Contender& b = scene.add("b");
  b.proxy.cut_at(join_reply);
  b.election->start();
  ASSERT_TRUE(b.proxy.wait_until_caught());
  const std::string node = scene.node_of(b);
  scene.join("c");

  b.proxy.heal();
  a.election->stop();
  ASSERT_TRUE(b.comes_to_lead());
  EXPECT_THAT(scene.queue(), ElementsAre("b", "c"));
  EXPECT_EQ(scene.admin.get(node).value().czxid, b.election->lease().token());
}

/// One contender's whole life: it makes the path, leads, waits its turn, leads again and leaves.
/// False if that takes too few messages for `lost` to match one.
bool live_while_losing(const testkit::Match& lost) {
  Scene scene;
  Contender& a = scene.add("a");
  EXPECT_TRUE(a.client.wait_until_connected(patience));
  a.proxy.drop(lost);
  a.election->start();
  EXPECT_TRUE(a.comes_to_lead());
  Contender& b = scene.join("b");

  a.election->resign();
  EXPECT_TRUE(scene.comes_to_queue({"b", "a"}));
  EXPECT_TRUE(b.comes_to_lead());
  b.election->resign();
  EXPECT_TRUE(scene.comes_to_queue({"a", "b"}));
  EXPECT_TRUE(a.comes_to_lead());
  a.election->stop();
  EXPECT_TRUE(scene.comes_to_queue({"b"}));
  EXPECT_TRUE(b.comes_to_lead());

  EXPECT_THAT(a.events.events(),
              ElementsAre("elected", "deposed: resigned", "elected", "deposed: stopped"));
  EXPECT_THAT(a.errors.events(), IsEmpty());
  return a.proxy.wait_until_caught(0ms);
}

TEST(LostMessages, LosingAnyOneMessageChangesNothing) {
  for (const Direction direction : {Direction::to_server, Direction::to_client}) {
    testkit::Match lost{.direction = direction};
    for (; live_while_losing(lost); ++lost.skip) {
      ASSERT_FALSE(HasFailure()) << "message " << lost.skip;
    }
    EXPECT_GT(lost.skip, 5);
  }
}

TEST(LostMessages, AResignationDuringADisconnectIsRetried) {
  Scene scene;
  Contender& a = scene.lead("a");
  Contender& b = scene.join("b");
  a.proxy.cut();
  ASSERT_TRUE(a.states.wait_for("suspended"));
  a.election->resign();
  ASSERT_TRUE(a.events.wait_for("deposed: resigned"));

  a.proxy.heal();
  EXPECT_TRUE(b.comes_to_lead());
  EXPECT_TRUE(scene.comes_to_queue({"b", "a"}));
  EXPECT_EQ(a.client.stats().expiries, 0);
}

TEST(LostMessages, AReleaseOutlivesItsElection) {
  Scene scene;
  Contender& a = scene.lead("a");
  Contender& b = scene.join("b");
  a.proxy.cut();
  a.election.reset();
  a.proxy.heal();
  EXPECT_TRUE(b.comes_to_lead());
  EXPECT_THAT(scene.queue(), ElementsAre("b"));
}

TEST(LostMessages, AHandoverDuringTheStandbysDisconnectIsNoticed) {
  Scene scene;
  Contender& a = scene.lead("a");
  Contender& b = scene.join("b");
  b.proxy.cut();
  a.election->stop();
  ASSERT_TRUE(scene.comes_to_queue({"b"}));
  b.proxy.heal();
  EXPECT_TRUE(b.comes_to_lead());
}

class CancelledJoin : public testing::TestWithParam<testkit::Match> {
 protected:
  void SetUp() override { b_.proxy.hold(GetParam()); }

  void expect_no_ghost() {
    b_.proxy.release();
    b_.client.get("/");  // By its reply, the held create has been through the server.
    Contender& c = scene_.join("c");
    a_.election->stop();
    EXPECT_TRUE(c.comes_to_lead());
    EXPECT_THAT(scene_.queue(), ElementsAre("c"));
    EXPECT_THAT(b_.events.events(), IsEmpty());
    EXPECT_EQ(b_.client.stats().expiries, 0);
  }

  Scene scene_;
  Contender& a_ = scene_.lead("a");
  Contender& b_ = scene_.add("b");
};

TEST_P(CancelledJoin, LeavesNoGhost) {
  b_.election->start();
  ASSERT_TRUE(b_.proxy.wait_until_caught());
  b_.election.reset();
  expect_no_ghost();
}

TEST_P(CancelledJoin, LeavesNoGhostThoughTheConnectionBreaksToo) {
  b_.election->start();
  ASSERT_TRUE(b_.proxy.wait_until_caught());
  b_.election.reset();
  b_.proxy.disconnect();
  expect_no_ghost();
}

INSTANTIATE_TEST_SUITE_P(, CancelledJoin, testing::Values(join_request, join_reply),
                         [](const auto& info) { return info.index == 0 ? "Request" : "Reply"; });

TEST(TimedAttempt, ThatEndsDuringItsCreateLeavesNoGhost) {
  Scene scene;
  Contender& a = scene.lead("a", {.layout = Layout::selector});
  Contender& b = scene.add("b");
  ASSERT_TRUE(b.client.wait_until_connected(patience));
  b.proxy.hold(reply_to(Op::multi, "-lock-"));
  const Mutex mutex(b.client, scene.path, {.id = "b"});
  // A stall can end an attempt before it has sent anything.
  while (!b.proxy.wait_until_caught(0ms)) ASSERT_FALSE(mutex.try_lock_for(200ms));
  b.proxy.release();

  Contender& c = scene.join("c", {.layout = Layout::selector});
  a.election->stop();
  EXPECT_TRUE(c.comes_to_lead());
  EXPECT_THAT(scene.queue(), ElementsAre("c"));
}

class MalformedFrames : public testing::Test {
 protected:
  void expect_only_a_reconnect(const std::function<void()>& corrupt) {
    const ClientStats before = a_.client.stats();
    corrupt();
    EXPECT_TRUE(eventually([&] { return a_.client.stats().reconnects > before.reconnects; }));
    EXPECT_EQ(a_.election->leader().value().id, "a");
    EXPECT_EQ(a_.client.stats().session_id, before.session_id);
    EXPECT_THAT(a_.events.events(), ElementsAre("elected"));
  }

  Scene scene_;
  Contender& a_ = scene_.lead("a");
};

TEST_F(MalformedFrames, OutOfTheBlueCostAReconnect) {
  const std::string zxid_and_error(12, '\0');
  for (const std::string& frame : {
           "\x7f\xff\xff\xff"s,                                    // 2 GB long
           "\xff\xff\xff\xfe"s,                                    // of negative length
           "\0\0\0\0"s,                                            // empty
           "\0\0\0\x02hi"s,                                        // shorter than a header
           "\0\0\0\x10\x12\x34\x56\x78"s + zxid_and_error,         // a reply to nothing
           "\0\0\0\x12\xff\xff\xff\xff"s + zxid_and_error + "hi",  // half a notification
           "HTTP/1.1 400 Bad Request\r\n\r\n"s,
       }) {
    SCOPED_TRACE(testing::PrintToString(frame));
    expect_only_a_reconnect([&] { a_.proxy.inject(Direction::to_client, frame); });
  }
}

TEST_F(MalformedFrames, InPlaceOfAReplyCostAReconnectAndTheReadIsRetried) {
  const std::string path = scene_.admin.create(parent_of(scene_.path) + "/plain", "intact");
  expect_only_a_reconnect([&] {
    constexpr std::size_t data_length_at = 20;
    a_.proxy.rewrite(reply_to(Op::get_data, path), [](std::string frame) {
      frame[data_length_at] = '\x7f';
      return frame;
    });
    EXPECT_EQ(a_.client.get(path).value().data, "intact");
  });
}

TEST_F(MalformedFrames, InPlaceOfAHandshakeCostAnotherAttempt) {
  expect_only_a_reconnect([&] {
    a_.proxy.rewrite(reply_to(Op::handshake), [](const std::string&) { return "\0\0\0\x02hi"s; });
    a_.proxy.disconnect();
    EXPECT_TRUE(a_.proxy.wait_until_caught());
  });
}

}  // namespace
}  // namespace hustings::test
