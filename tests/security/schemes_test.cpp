// Credentials belong to a connection, so each scheme must be presented again on every new one.
#include <fmt/core.h>

#include <csignal>

#include "witness.hpp"

namespace hustings::test {

void PrintTo(const Scheme& scheme, std::ostream* out) { *out << scheme.name; }  // NOLINT

namespace {

class Secured : public testing::TestWithParam<Scheme> {
 protected:
  ClientOptions through_proxy() const { return GetParam().options(proxy.port(), certificates()); }
  bool in_line(const Election& election, std::size_t count) const {
    return eventually([&] { return election.participants(patience).size() == count; });
  }

  const std::string path = unique_path();
  testkit::Proxy proxy = proxy_for(GetParam());
};

TEST_P(Secured, ATermAndAStandbysWatchSurviveReconnects) {
  ClientOptions options = through_proxy();
  options.timeout = 1min;  // Beyond the test's patience, so only the watch can wake the standby.
  if (GetParam().proof != Scheme::none) options.acl = {{"auth", "", "cdrwa"}};
  const Witness first(options);
  const Witness second(options);
  Election leader = contend(first, path, "leader");
  const auto lease = leader.wait_for_leadership(patience);
  ASSERT_TRUE(lease);
  const Election standby = contend(second, path, "standby");
  ASSERT_TRUE(in_line(standby, 2));

  for (int round = 0; round < 2; ++round) {
    const auto before = std::pair(first.client.stats(), second.client.stats());
    proxy.disconnect();
    ASSERT_TRUE(eventually([&] {
      return first.client.stats().reconnects > before.first.reconnects &&
             second.client.stats().reconnects > before.second.reconnects;
    }));
    EXPECT_TRUE(in_line(leader, 2));
  }
  EXPECT_TRUE(lease->valid());
  EXPECT_FALSE(standby.is_leader());

  leader.stop();
  EXPECT_TRUE(standby.wait_for_leadership(patience));
  EXPECT_EQ(first.client.stats().expiries + second.client.stats().expiries, 0U);
  EXPECT_EQ(first.errors.count() + second.errors.count(), 0U);
}

TEST_P(Secured, AContenderRejoinsAfterItsSessionExpires) {
  ClientOptions options = through_proxy();
  options.timeout = 2s;
  const Witness witness(options);
  // It keeps the path, and so its ACL, in being while the contender has no session.
  Witness(GetParam().options()).client.create(path, {}, {}, patience);
  const Election election = contend(witness, path, "only");
  const auto before = election.wait_for_leadership(patience);
  ASSERT_TRUE(before);

  proxy.blackhole();
  const std::string session =
      fmt::format("{:#x}", static_cast<std::uint64_t>(witness.client.stats().session_id));
  ASSERT_TRUE(eventually([&] {
    const std::string sessions = server_with(GetParam().policy).ask("dump").value_or(session);
    return !before->valid() && sessions.find(session) == std::string::npos;
  }));
  proxy.disconnect();
  proxy.heal();

  const auto after = election.wait_for_leadership(patience);
  ASSERT_TRUE(after);
  EXPECT_GT(after->token(), before->token());
  EXPECT_GE(witness.client.stats().expiries, 1U);
  EXPECT_EQ(witness.errors.count(), 0U);
}

// The leader's timeout is beyond the test's patience, so only its guard can end the session in
// time.
TEST_P(Secured, TheCrashGuardClosesTheSession) {
  testkit::Process leader(
      {SECURED_LEADER, GetParam().name, std::to_string(proxy.port()), certificates(), path});
  ASSERT_EQ(leader.read_line(), "leading");
  const Witness witness(GetParam().options());
  const Election standby = contend(witness, path, "standby");
  ASSERT_TRUE(in_line(standby, 2));

  leader.signal(SIGKILL);
  EXPECT_TRUE(standby.wait_for_leadership(patience));
}

INSTANTIATE_TEST_SUITE_P(Each, Secured, testing::ValuesIn(schemes().begin(), schemes().end()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace hustings::test
