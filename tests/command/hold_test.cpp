// `hustings lock`, `barrier` and `members`.
#include <csignal>
#include <deque>

#include "command/harness.hpp"

namespace hustings::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

/// Longer than the tests wait, so what follows a kill shows that the guard closed the session.
const Words long_timeout{"--timeout", "60s"};

class LockCommand : public CommandTest {
 protected:
  Outcome lock(const Words& arguments) const { return hustings(Words{"lock", path} + arguments); }
  Background hold(const std::string& id, const Words& options = {}) {
    return start(Words{"lock", path, "--id", id} + options + polite_daemon);
  }
};

TEST_F(LockCommand, PassesTheExitStatusThroughAndSaysNothing) {
  const auto [code, output] = lock({"--", "sh", "-c", "echo \"[$1]\"; exit 7", "sh", "a b"});
  EXPECT_EQ(code, 7);
  EXPECT_EQ(output, "[a b]\n");
  EXPECT_EQ(lock({"--shell", "kill -SEGV $$"}).code, 128 + SIGSEGV);
  EXPECT_THAT(shared_admin().ephemerals(parent_of(path)), ElementsAre());
}

TEST_F(LockCommand, ReportsACommandThatCannotRunWithoutWaitingItsTurn) {
  const auto holder = hold("a");
  ASSERT_TRUE(journalled("a start"));
  const auto [code, output] = lock({"--", "no-such-program --flag"});
  EXPECT_EQ(code, 127);
  EXPECT_THAT(output, HasSubstr("use --shell"));
  EXPECT_EQ(lock({"--", write("not-executable", "exit 0")}).code, 126);
}

TEST_F(LockCommand, RunsScriptsAsAShellWould) {
  const auto script = [&](std::string_view text) {
    std::filesystem::permissions(write("script", text), std::filesystem::perms::owner_all);
    return lock({"--", "./script"}).code;
  };
  EXPECT_EQ(script("exit 9\n"), 9);
  EXPECT_EQ(script("#!/no/such/interpreter\n"), 127);
}

TEST_F(LockCommand, GivesTurns) {
  write("count", "0");
  std::deque<testkit::Process> jobs;
  for (int job = 0; job < 6; ++job) {
    jobs.emplace_back(Words{executable(), "lock", path, "--shell",
                            "n=$(cat count); sleep 0.05; echo $((n + 1)) >count"},
                      process_options());
  }
  for (auto& job : jobs) EXPECT_EQ(job.wait(), 0);
  EXPECT_EQ(read_file(file("count")), "6\n");
}

TEST_F(LockCommand, TellsNotAcquiredFromNoConnection) {
  const auto holder = hold("a");
  ASSERT_TRUE(journalled("a start"));
  EXPECT_EQ(lock({"--no-wait", "--", "true"}).code, 124);
  EXPECT_EQ(lock({"--wait", "3s", "--", "true"}).code, 124);
  const auto [code, output] = lock({"--no-wait", "--busy-exit-code", "0", "--", "false"});
  EXPECT_EQ(code, 0);
  EXPECT_EQ(output, "");
  EXPECT_TRUE(queued(1));

  testkit::Proxy link(shared_server().address());
  link.cut();
  const Words unreachable{"--servers", link.address(),     "--timeout",
                          "300ms",     "--busy-exit-code", "0"};
  EXPECT_EQ(lock(unreachable + Words{"--wait", "100ms", "--", "true"}).code, 122);
  EXPECT_EQ(lock(unreachable + Words{"--no-wait", "--", "true"}).code, 122);
}

TEST_F(LockCommand, AnInterruptEndsAnAttemptThatZooKeeperDoesNotAnswer) {
  testkit::Proxy link(shared_server().address());
  link.blackhole();
  auto attempt = hold("a", {"--no-wait", "--servers", link.address()});
  ASSERT_TRUE(eventually([&] { return link.connections() > 0; }));
  attempt->signal(SIGINT);
  EXPECT_EQ(attempt->wait(), 128 + SIGINT);
}

TEST_F(LockCommand, ReadersShareAndAWriterWaitsForThem) {
  const auto reader = hold("a", {"--shared"});
  ASSERT_TRUE(journalled("a start"));
  EXPECT_EQ(lock({"--shared", "--no-wait", "--", "true"}).code, 0);
  EXPECT_EQ(lock({"--no-wait", "--", "true"}).code, 124);
}

TEST_F(LockCommand, UsesTheLayoutAskedFor) {
  const auto holder = hold("a", {"--lock-layout", "kazoo"});
  ASSERT_TRUE(journalled("a start"));
  EXPECT_THAT(shared_admin().children(path), ElementsAre(HasSubstr("__lock__")));
}

TEST_F(LockCommand, AMinimumHoldRunsAShortJobOnce) {
  const Words job{"--no-wait", "--min-hold", "1h", "--shell", "echo ran >>journal; exit 6"};
  auto first = start(Words{"lock", path} + job);
  ASSERT_TRUE(journalled("ran"));
  ASSERT_TRUE(eventually([&] { return children_of(first.guard()).empty(); }));
  std::this_thread::sleep_for(1s);  // The other host's clock is behind.
  EXPECT_EQ(lock(job).code, 124);
  first->signal(SIGTERM);
  EXPECT_EQ(first->wait(), 6);
  EXPECT_THAT(journal(), ElementsAre("ran"));
  EXPECT_EQ(lock({"--no-wait", "--min-hold", "100ms", "--", "true"}).code, 0);
}

TEST_F(LockCommand, ALostLockStopsTheCommandAndHasItsOwnStatus) {
  auto holder = hold("a");
  ASSERT_TRUE(journalled("a start"));
  shared_admin().remove(path);
  EXPECT_EQ(holder->wait(), 123);
  EXPECT_THAT(holder.output(), HasSubstr("reason=node_deleted"));
  EXPECT_THAT(journal(), ElementsAre("a start", "a stop"));
}

TEST_F(LockCommand, AKilledHolderAndAnInterruptedWaiterLeaveAtOnce) {
  auto holder = hold("a", long_timeout);
  ASSERT_TRUE(journalled("a start"));
  auto impatient = hold("b", long_timeout);
  ASSERT_TRUE(queued(2));
  const auto patient = hold("c");
  ASSERT_TRUE(queued(3));
  impatient->signal(SIGINT);
  EXPECT_EQ(impatient->wait(), 128 + SIGINT);
  holder->signal(SIGKILL);
  ASSERT_TRUE(journalled("c start"));
  EXPECT_THAT(journal(), ElementsAre("a start", "a stop", "c start"));
}

using BarrierCommand = CommandTest;

TEST_F(BarrierCommand, HoldsAWaiterUntilItIsRemoved) {
  EXPECT_EQ(hustings({"barrier", "wait", path}).code, 0);
  EXPECT_EQ(hustings({"barrier", "set", path}).code, 0);
  auto waiter = start({"barrier", "wait", path});
  EXPECT_EQ(hustings({"barrier", "wait", path, "--wait", "3s"}).code, 124);
  EXPECT_TRUE(waiter->running());
  EXPECT_EQ(hustings({"barrier", "remove", path}).code, 0);
  EXPECT_EQ(waiter->wait(), 0);
}

TEST_F(BarrierCommand, PartiesStartTogetherAndFinishTogether) {
  const Words enter{"barrier", "enter", path, "--parties", "2"};
  EXPECT_EQ(hustings(enter + Words{"--wait", "3s"}).code, 124);
  ASSERT_TRUE(queued(0));
  auto quick = start(enter + Words{"--", "sh", "-c", "echo quick >>journal; exit 4"});
  ASSERT_TRUE(queued(1));
  EXPECT_THAT(journal(), ElementsAre());
  auto slow = start(enter + Words{"--", "sh", "-c", "echo slow >>journal; read -r line"});
  ASSERT_TRUE(journalled("\n", 2));
  EXPECT_FALSE(quick->wait(200ms));
  slow->write_line("");
  EXPECT_EQ(quick->wait(), 4);
  EXPECT_EQ(slow->wait(), 0);
}

using MembersCommand = CommandTest;

TEST_F(MembersCommand, ListsAndWatchesThoseWhoJoin) {
  const auto watcher = start({"members", path, "--watch", "--json"});
  ASSERT_TRUE(watcher.prints(R"({"members":[]})"));
  auto a = start(Words{"members", path, "--join", "--id", "a", "--data", "10.0.0.5:80"} +
                 long_timeout + Words{"--", "sh", "-c", "echo serving >>journal; exec sleep 100"});
  auto b = start({"members", path, "--join", "--id", "b"});
  ASSERT_TRUE(journalled("serving"));
  ASSERT_TRUE(watcher.prints(R"([{"id":"a","data":"10.0.0.5:80"},{"id":"b","data":""}])"));
  EXPECT_EQ(hustings({"members", path}).output, "a\t10.0.0.5:80\nb\n");

  a->signal(SIGKILL);
  EXPECT_TRUE(queued(1));
  b->signal(SIGTERM);
  EXPECT_EQ(b->wait(), 0);
  EXPECT_TRUE(watcher.prints(R"({"members":[]})", 2));
}

}  // namespace
}  // namespace hustings::test
