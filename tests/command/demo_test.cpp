// The subcommands that bring their own ZooKeeper.
#include <csignal>

#include "command/harness.hpp"

namespace hustings::test {
namespace {

using testing::ContainsRegex;

using Demo = CommandTest;

TEST_F(Demo, ShowsAnOutageAHandoverAndACrash) {
  const auto [code, output] = hustings({"demo"}, {"HUSTINGS_LAYOUT=kazoo"});
  EXPECT_EQ(code, 0);
  EXPECT_THAT(output, ContainsRegex("host-a +LEADS with token [0-9]+.*"
                                    "host-b +stands by.*"
                                    "network +goes down.*"
                                    "stops its work \\(lease_expired\\).*"
                                    "network +comes back.*"
                                    "LEADS with token .* after the network came back.*"
                                    "stops its work \\(stopped\\).*"
                                    "LEADS with token .* after host-. stopped.*"
                                    "host-c +is killed.*"
                                    "host-d +LEADS with token .* after the kill.*"
                                    "Never two leaders"));
}

TEST_F(Demo, ShowsTenClientsRacing) {
  const auto [code, output] = hustings({"demo", "race", "--rounds", "2"});
  EXPECT_EQ(code, 0);
  EXPECT_THAT(output,
              ContainsRegex("client-[0-9]+ +LEADS.*9 stand by.*resigns \\(max_term\\).*"
                            "LEADS with token [0-9]+, [0-9.]+ s after client-[0-9]+ resigned.*"
                            "2 terms"));
}

TEST_F(Demo, TheSandboxServesUntilInterruptedAndLeavesNothing) {
  std::filesystem::create_directory(file("tmp"));
  auto sandbox = start({"sandbox"}, {"TMPDIR=" + file("tmp").string(), "HUSTINGS_PORT=tcp://x"});
  ASSERT_TRUE(sandbox.prints("hustings step-down"));
  const std::string text = sandbox.output().substr(sandbox.output().find("HUSTINGS_SERVERS="));
  const Words servers{lines_of(text).front()};
  EXPECT_EQ(hustings({"lock", "/a", "--", "true"}, servers).code, 0);
  EXPECT_FALSE(std::filesystem::is_empty(file("tmp")));

  sandbox->signal(SIGINT);
  EXPECT_EQ(sandbox->wait(), 0);
  EXPECT_TRUE(std::filesystem::is_empty(file("tmp")));
  EXPECT_EQ(hustings({"status", "/a", "--timeout", "200ms"}, servers).code, 122);
}

}  // namespace
}  // namespace hustings::test
