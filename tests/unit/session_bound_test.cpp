#include "session/session_bound.hpp"

#include <gtest/gtest.h>

namespace hustings::core {
namespace {

constexpr Instant at(Duration since_start) { return Instant(1h + since_start); }

/// A session of 10 s, which lasts 9.8 s from a touch and has a touch delay of about 2.8 s.
class Bound : public testing::Test {
 protected:
  Bound() {
    bound_.connected(at(0s), 10s);
    bound_.committed(at(10ms), at(20ms));
  }

  void touch_and_forward() {
    bound_.answered(at(1s), at(1010ms));
    bound_.committed(at(4s), at(4010ms));
  }

  SessionBound bound_{std::nullopt};
  const Instant from_handshake_ = at(9800ms);
  const Instant from_touch_ = at(10800ms);
};

TEST(NewBound, CountsAHandshakeOnlyAfterACommit) {
  SessionBound bound(std::nullopt);
  bound.connected(at(0s), 10s);
  bound.answered(at(10ms), at(20ms));
  bound.synced(at(30ms), at(40ms));
  EXPECT_EQ(bound.until(), Instant{});
  EXPECT_TRUE(bound.only_a_write_would_extend(at(40ms)));

  bound.committed(at(50ms), at(60ms));
  EXPECT_EQ(bound.until(), at(9800ms));
}

TEST(NewBound, UsesAGivenTouchDelay) {
  SessionBound bound(100ms);
  bound.connected(at(0s), 10s);
  bound.answered(at(1s), at(1010ms));
  bound.committed(at(1110ms), at(1120ms));
  bound.committed(at(1120ms), at(1130ms));
  EXPECT_EQ(bound.until(), at(10800ms));
}

TEST_F(Bound, IsNotMovedByPingsOrSyncsAlone) {
  for (Duration time = 1s; time < 9s; time += 1s) {
    bound_.answered(at(time), at(time + 10ms));
    bound_.synced(at(time + 20ms), at(time + 30ms));
  }
  EXPECT_EQ(bound_.until(), from_handshake_);
}

TEST_F(Bound, IsNotMovedByWritesWithinTheTouchDelay) {
  bound_.answered(at(1s), at(1010ms));
  bound_.committed(at(3700ms), at(3710ms));
  bound_.committed(at(3720ms), at(9s));
  EXPECT_EQ(bound_.until(), from_handshake_);
}

TEST_F(Bound, CountsATouchFromItsSendTimeAfterAllThreeSteps) {
  touch_and_forward();
  EXPECT_EQ(bound_.until(), from_handshake_);
  EXPECT_TRUE(bound_.sync_would_extend(at(4010ms)));

  bound_.synced(at(4010ms), at(4020ms));
  EXPECT_EQ(bound_.until(), from_touch_);
}

TEST_F(Bound, NeedsTheThirdStepToStartAfterTheSecondHasEnded) {
  touch_and_forward();
  bound_.committed(at(4005ms), at(4020ms));
  EXPECT_EQ(bound_.until(), from_handshake_);
}

TEST_F(Bound, TakesOnlyAWriteAsTheThirdStepOnceItHasPassed) {
  touch_and_forward();
  bound_.synced(at(4010ms), at(10s));
  EXPECT_EQ(bound_.until(), from_handshake_);
  EXPECT_TRUE(bound_.only_a_write_would_extend(at(10s)));

  bound_.committed(at(10s), at(10010ms));
  EXPECT_EQ(bound_.until(), from_touch_);
}

TEST_F(Bound, ForgetsTouchesWithTheirConnection) {
  touch_and_forward();
  bound_.connected(at(5s), 10s);
  bound_.synced(at(5010ms), at(5020ms));
  EXPECT_EQ(bound_.until(), from_handshake_);
}

TEST_F(Bound, UsesTheShortestSessionEverGranted) {
  bound_.connected(at(1s), 5s);
  bound_.connected(at(2s), 20s);
  bound_.committed(at(2010ms), at(2020ms));
  EXPECT_EQ(bound_.until(), at(6900ms));
}

}  // namespace
}  // namespace hustings::core
