// Whatever happens to a leader, all of its work is gone before the successor's begins.
#include <csignal>

#include "command/harness.hpp"

namespace hustings::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::EndsWith;

/// Writers that journal "TOKEN ID KIND" until they are killed. All inherit one file lock, so a new
/// tree can also tell that a process of the old one is alive between two of its lines.
constexpr std::string_view tree_script = R"sh(
exec 9>tree.lock
flock -n 9 || echo "$HUSTINGS_TOKEN $HUSTINGS_ID OVERLAP" >>journal
writer='while echo "$HUSTINGS_TOKEN $HUSTINGS_ID $0" >>journal; do sleep 0.05; done'
hopper='sleep 0.002; [ -e journal ] && setsid sh -c "$0" "$0" &'
echo "$HUSTINGS_TOKEN $HUSTINGS_ID first" >>journal
for kind; do
  case $kind in
    background) sh -c "$writer" $kind & ;;
    deaf) sh -c "trap '' TERM HUP; $writer" $kind & ;;
    setsid) (setsid sh -c "trap '' TERM; $writer" $kind &) ;;
    hopping) (trap '' TERM; sh -c "$hopper" "$hopper"; echo "$HUSTINGS_TOKEN $HUSTINGS_ID $kind" >>journal) ;;
  esac
done
echo $$ >"$HUSTINGS_ID.pid"
exec sh -c "$writer" main
)sh";

const Words every_kind{"background", "deaf", "setsid"};
/// Only the guard's deadline can stop the work in time.
const Words short_lease{"--timeout", "4s"};
/// Longer than the tests wait, so a successor shows that the role was released and did not expire.
const Words long_lease{"--timeout", "60s", "--grace", "300ms", "--stop-timeout", "300ms"};

class Guard : public CommandTest {
 protected:
  Words tree(const Words& kinds) const { return Words{"--", "sh", script_} + kinds; }

  /// Starts "a", which leads with a whole tree, and "b" behind it.
  void start_pair(const Words& options, const Words& kinds = every_kind) {
    start_leader(Words{executable(), "run", path, "--id", "a"} + options + tree(kinds), kinds);
  }

  void start_leader(const Words& command, const Words& kinds, const Words& environment = {}) {
    a.reset(new Background(spawn(command, environment)));
    for (const auto& kind : kinds + Words{"main"}) ASSERT_TRUE(journalled("a " + kind));
    b.reset(new Background(contend("b", tree({}))));
    ASSERT_TRUE(queued(2));
  }

  void expect_clean_takeover() {
    ASSERT_TRUE(journalled("b main", 4));  // Long enough for a survivor to write again.
    const Words lines = journal();
    EXPECT_THAT(lines, Not(Contains(EndsWith("OVERLAP"))));
    const auto fall = std::ranges::is_sorted_until(
        lines, {}, [](const std::string& line) { return std::stoll(line); });
    EXPECT_TRUE(fall == lines.end()) << "the old tree wrote after the new one: " << *fall;
  }

  int command_pid() const { return std::stoi(read_file(file("a.pid"))); }

  testkit::Proxy link{shared_server().address()};
  const Words through_link{"--servers", link.address()};
  std::unique_ptr<Background> b;
  std::unique_ptr<Background> a;

 private:
  std::string script_ = write("tree.sh", tree_script);
};

TEST_F(Guard, StopsTheWholeTreeBeforeTheDeadlineWhenTheNetworkFails) {
  ASSERT_NO_FATAL_FAILURE(start_pair(short_lease + through_link));
  link.blackhole();
  expect_clean_takeover();
  EXPECT_TRUE(a->prints("deposed reason=lease_expired"));

  link.heal();
  ASSERT_TRUE(queued(2));
  (*b)->signal(SIGTERM);
  EXPECT_TRUE(journalled("a first", 2)) << "it rejoins after the loss";
}

TEST_F(Guard, StopsTheWorkAndReportsWhyWhenTheSessionExpires) {
  ASSERT_NO_FATAL_FAILURE(start_pair(short_lease + through_link + Words{"--on-loss", "exit"}));
  link.expire_session();
  expect_clean_takeover();
  EXPECT_EQ((*a)->wait(), 123);
  EXPECT_THAT(a->output(), HasSubstr("deposed reason=lease_expired"));
}

TEST_F(Guard, CatchesAProcessThatKeepsForkingAway) {
  ASSERT_NO_FATAL_FAILURE(start_pair(long_lease, {"hopping"}));
  (*a)->signal(SIGTERM);
  expect_clean_takeover();
}

TEST_F(Guard, StopsWhatAKilledCommandLeftBehind) {
  ASSERT_NO_FATAL_FAILURE(start_pair(long_lease));
  ::kill(command_pid(), SIGKILL);
  expect_clean_takeover();
  EXPECT_EQ((*a)->wait(), 128 + SIGKILL);
}

TEST_F(Guard, HoldsTheSuccessorBackWhenTheLeadersNodeIsDeleted) {
  ASSERT_NO_FATAL_FAILURE(start_pair(long_lease));
  shared_admin().remove(path + "/" + shared_admin().children(path).front());
  expect_clean_takeover();
  EXPECT_TRUE(a->prints("deposed reason=node_deleted"));
}

class SignalledSupervisor : public Guard, public testing::WithParamInterface<int> {};

TEST_P(SignalledSupervisor, ReleasesOnlyAfterTheTreeIsGone) {
  ASSERT_NO_FATAL_FAILURE(start_pair(long_lease));
  const int guard = a->guard();
  (*a)->signal(GetParam());
  expect_clean_takeover();
  EXPECT_TRUE((*a)->wait());
  EXPECT_TRUE(eventually([&] { return !is_alive(guard); })) << "the guard outlived its job";
}

INSTANTIATE_TEST_SUITE_P(Signals, SignalledSupervisor,
                         testing::Values(SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGKILL, SIGALRM),
                         [](const auto& test) { return ::sigabbrev_np(test.param); });

TEST_F(Guard, SurvivesAKillOfTheWholeJob) {
  ASSERT_NO_FATAL_FAILURE(start_pair(long_lease));
  const int job = ::getpgid((*a)->pid());
  ASSERT_GT(job, 1);
  ASSERT_NE(job, ::getpgrp());
  ::kill(-job, SIGKILL);
  expect_clean_takeover();
}

TEST_F(Guard, ClosesTheSessionThatReplacedAnExpiredOne) {
  auto leader = contend("a", short_lease + through_link + polite_daemon);
  ASSERT_TRUE(journalled("a start"));
  link.expire_session();
  ASSERT_TRUE(leader.prints("started the command", 2));
  const auto closes = link.requests(testkit::Op::close_session);
  leader->signal(SIGKILL);
  EXPECT_TRUE(leader.prints("its session closed"));
  // The expired session's ticket would be turned away before it could ask.
  EXPECT_GT(link.requests(testkit::Op::close_session), closes);
}

TEST_F(Guard, StopsTheTreeOfAFrozenSupervisor) {
  ASSERT_NO_FATAL_FAILURE(start_pair(short_lease));
  (*a)->signal(SIGSTOP);
  expect_clean_takeover();
  (*a)->signal(SIGCONT);
  EXPECT_TRUE(a->prints("deposed reason=lease_expired"));
  EXPECT_TRUE(queued(2));
}

TEST_F(Guard, WakesInTimeWhenItIsFrozenToo) {
  ASSERT_NO_FATAL_FAILURE(start_pair(short_lease));
  const int guard = a->guard();
  (*a)->signal(SIGSTOP);
  ::kill(guard, SIGSTOP);
  expect_clean_takeover();
}

TEST_F(Guard, IsReplacedWhenKilledAndTheTermEnds) {
  ASSERT_NO_FATAL_FAILURE(start_pair(long_lease));
  const int first = a->guard();
  ::kill(first, SIGKILL);
  expect_clean_takeover();
  EXPECT_TRUE(a->prints("deposed reason=guard_died"));

  ASSERT_TRUE(queued(2));
  EXPECT_NE(a->guard(), first);
  (*a)->signal(SIGKILL);
  EXPECT_TRUE(queued(1)) << "the new guard closes the session";
}

TEST_F(Guard, TakesTheCommandsGroupWithItWhenBothAreKilled) {
  ASSERT_NO_FATAL_FAILURE(start_pair(short_lease, {"background", "deaf"}));
  const int guard = a->guard();
  (*a)->signal(SIGSTOP);  // So that it cannot clean up after the guard.
  ::kill(guard, SIGKILL);
  (*a)->signal(SIGKILL);
  expect_clean_takeover();
}

TEST_F(Guard, StopsTheTreeWhileTheLogIsBlocked) {
  // `yes` fills a pipe that is open for reading and never read.
  const Words blocked{"sh", "-c", R"(mkfifo log; exec 2<>log; timeout 0.5 yes >&2; exec "$@")",
                      "sh"};
  ASSERT_NO_FATAL_FAILURE(start_leader(blocked + Words{executable(), "run", path, "--id", "a"} +
                                           Words{"--log-level", "debug"} + short_lease +
                                           through_link + tree(every_kind),
                                       every_kind));
  link.blackhole();
  expect_clean_takeover();
  link.heal();
  EXPECT_TRUE(queued(2));
  (*a)->signal(SIGTERM);
  EXPECT_EQ((*a)->wait(), 0);
}

TEST_F(Guard, NeverCutsAHealthyTermEvenWithTheLongestGrace) {
  auto leader = contend("a", Words{"--timeout", "18s", "--grace", "6s"} + polite_daemon);
  ASSERT_TRUE(journalled("a start"));
  ::kill(leader.guard(), SIGSTOP);
  EXPECT_TRUE(throughout(14s, [&] { return journal().size() == 1; }));
}

TEST_F(Guard, FitsTheGraceIntoATimeoutThatTheServerShortened) {
  // The server grants 60 s, which is less than this grace.
  const auto leader = contend("a", Words{"--timeout", "1h"} + polite_daemon);
  ASSERT_TRUE(journalled("a start"));
  EXPECT_TRUE(throughout(500ms, [&] { return journal().size() == 1; }));
}

/// The parameter says whether the namespace has a /proc of its own.
class PidOne : public Guard, public testing::WithParamInterface<bool> {};

TEST_P(PidOne, ReapsOrphansAndShutsDownOnTerm) {
  const Words unshare = Words{"unshare", "--map-root-user", "--pid", "--fork", "--kill-child"} +
                        (GetParam() ? Words{"--mount-proc"} : Words{});
  if (testkit::Process(unshare + Words{"true"}, process_options()).wait() != 0) {
    GTEST_SKIP() << "this system does not allow user and PID namespaces";
  }
  // The health check leaves orphans to PID 1. LeakSanitizer cannot work with another's /proc.
  ASSERT_NO_FATAL_FAILURE(start_leader(
      unshare + Words{executable(), "run", path, "--id", "a"} + long_lease +
          Words{"--health", "true & echo >>checks", "--health-interval", "20ms"} + tree(every_kind),
      every_kind, GetParam() ? Words{} : Words{"LSAN_OPTIONS=detect_leaks=0"}));
  const int init = children_of((*a)->pid()).at(0);
  ASSERT_TRUE(eventually([&] { return read_file(file("checks")).size() >= 10; }));
  EXPECT_TRUE(eventually([&] { return children_of(init).size() == 1; })) << "zombies remain";

  ::kill(init, SIGTERM);
  expect_clean_takeover();
  EXPECT_EQ((*a)->wait(), 0);
  EXPECT_THAT(a->output(), HasSubstr("deposed reason=stopped"));
}

INSTANTIATE_TEST_SUITE_P(Proc, PidOne, testing::Bool());

/// An interactive shell on a terminal, which the test types into.
class Terminal : public Guard {
 protected:
  void type(const std::string& line) { ASSERT_TRUE(shell->write_line(line)); }

  /// `script` itself takes seconds over a TERM.
  void TearDown() override { shell->signal(SIGKILL); }

  Background shell =
      spawn({"script", "-qfc", "bash --norc -i", "/dev/null"},
            {"H=" + executable(), "P=" + path, "SHELL=/bin/sh", "LC_ALL=C", "HISTFILE=/dev/null"});
};

TEST_F(Terminal, TheCommandReadsTheKeyboardAndHandlesCtrlCUnderLock) {
  write("ask.sh", R"(trap 'echo interrupted >>journal' INT
    echo asking >>journal; until read -r answer && [ "$answer" ]; do :; done
    echo "got $answer" >>journal; exit 5)");
  type(R"("$H" lock "$P" -- sh ask.sh; echo "exit $?" >>journal)");
  ASSERT_TRUE(journalled("asking"));
  type("\x03");
  ASSERT_TRUE(journalled("interrupted"));
  type("hello");
  ASSERT_TRUE(journalled("exit"));
  EXPECT_THAT(journal(), ElementsAre("asking", "interrupted", "got hello", "exit 5"));
}

TEST_F(Terminal, CtrlCShutsRunDown) {
  type(R"("$H" run "$P" --shell 'echo working >>journal; exec sleep 100')");
  ASSERT_TRUE(journalled("working"));
  type("\x03");
  ASSERT_TRUE(shell.prints("deposed"));
  type(R"(echo "exit $?" >>journal)");
  EXPECT_TRUE(journalled("exit 0"));
}

TEST_F(Terminal, CtrlZEndsTheTermAtItsDeadline) {
  type(R"("$H" run "$P" --id a --timeout 4s -- sh tree.sh background setsid)");
  ASSERT_TRUE(journalled("a setsid"));
  b.reset(new Background(contend("b", tree({}))));
  ASSERT_TRUE(queued(2));
  type("\x1a");
  ASSERT_TRUE(shell.prints("Stopped"));
  expect_clean_takeover();
  type("fg");
  EXPECT_TRUE(queued(2));
}

TEST_F(Terminal, ClosingItShutsAStandbyDown) {
  const auto leader = contend("b", polite_daemon);
  ASSERT_TRUE(queued(1));
  type(R"("$H" run "$P" --timeout 60s -- sleep 100)");
  ASSERT_TRUE(queued(2));
  shell->signal(SIGKILL);
  EXPECT_TRUE(queued(1));
}

}  // namespace
}  // namespace hustings::test
