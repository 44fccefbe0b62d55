#include <csignal>
#include <fstream>
#include <map>
#include <set>

#include "election/scene.hpp"

namespace hustings::test {
namespace {

const std::string counter = "/counter";

/// An incrementer behind a proxy of its own.
struct Worker {
  Worker(const testkit::Ensemble& server, const std::filesystem::path& journal, std::size_t number)
      : proxy(server.address()),
        process({INCREMENTER, proxy.address(), "/lock", counter, "w" + std::to_string(number)},
                {.output_file = journal}) {}

  testkit::Proxy proxy;
  testkit::Process process;
};

class Counter : public testing::Test {
 protected:
  Counter() { admin.create(counter, "0"); }

  void hire() { workers.emplace_back(server, journal, workers.size()); }

  /// Waits for a few more increments.
  void await_progress() {
    const std::int32_t goal = admin.get(counter)->version + 4;
    ASSERT_TRUE(eventually([&] { return admin.get(counter)->version >= goal; }));
  }

  static testkit::Match write() { return testkit::request(Op::multi, counter); }

  /// The write has passed every check in its process, and arrives after others have had the lock.
  void deliver_a_write_late(Worker& worker) {
    worker.proxy.hold(write());
    ASSERT_TRUE(worker.proxy.wait_until_caught());
    worker.process.signal(SIGSTOP);
    await_progress();
    worker.proxy.release();
    await_progress();
    worker.process.signal(SIGCONT);
  }

  void lose(Worker& worker, const testkit::Match& message) {
    worker.proxy.drop(message);
    ASSERT_TRUE(worker.proxy.wait_until_caught());
  }

  void cut_off_a_holder(Worker& worker) {
    worker.proxy.cut_at(testkit::reply_to(Op::get_data, counter));
    ASSERT_TRUE(worker.proxy.wait_until_caught());
    await_progress();
    worker.proxy.heal();
  }

  void kill_a_holder(Worker& worker) {
    worker.proxy.hold(testkit::reply_to(Op::multi, counter));
    ASSERT_TRUE(worker.proxy.wait_until_caught());
    worker.process.signal(SIGKILL);
    hire();
  }

  /// The last that was said of each receipt.
  std::map<std::string, std::string> outcomes() const {
    std::map<std::string, std::string> all;
    std::ifstream lines(journal);
    for (std::string receipt, news; lines >> receipt >> news;) all[receipt] = news;
    return all;
  }

  // Sessions outlast the test, so a late write is refused by its guard and not by expiry.
  testkit::Ensemble server{endless_sessions()};
  testkit::Admin admin{server.address()};
  const testkit::TemporaryDirectory directory;
  const std::filesystem::path journal = directory.path() / "journal";
  std::deque<Worker> workers;
};

TEST_F(Counter, EightProcessesLoseNoUpdateUnderFaults) {
  for (int i = 0; i < 8; ++i) hire();
  for (std::size_t round = 0; round < 3; ++round) {
    const auto worker = [&](std::size_t offset) -> Worker& { return workers[round + offset]; };
    deliver_a_write_late(worker(0));
    lose(worker(1), write());
    lose(worker(2), testkit::reply_to(Op::multi, counter));
    lose(worker(3), testkit::reply_to(Op::multi, "-lock-"));
    cut_off_a_holder(worker(4));
    deliver_a_write_late(worker(5));
    kill_a_holder(worker(0));
    await_progress();
    if (round == 1) server.restart();
    ASSERT_FALSE(HasFatalFailure());
  }
  for (Worker& worker : workers) worker.process.close_input();
  for (std::size_t i = 0; i < workers.size(); ++i) {
    EXPECT_EQ(workers[i].process.wait(), i < 3 ? -SIGKILL : 0);
  }

  // A receipt commits with its increment, which settles every outcome that its sender did not
  // learn.
  const std::vector<std::string> names = admin.children(counter);
  std::set<std::string> receipts(names.begin(), names.end());
  EXPECT_EQ(admin.get(counter)->data, std::to_string(receipts.size()));

  std::map<std::string, int> tally;
  for (const auto& [receipt, news] : outcomes()) {
    ++tally[news + (receipts.erase(receipt) > 0 ? ", happened" : ", did not happen")];
  }
  std::cout << testing::PrintToString(tally) << '\n';
  EXPECT_THAT(receipts, IsEmpty());
  EXPECT_EQ(tally["committed, did not happen"], 0);
  EXPECT_EQ(tally["refused, happened"], 0);
  EXPECT_GT(tally["unknown, happened"], 0);
  EXPECT_GT(tally["unknown, did not happen"], 0);
  EXPECT_GT(tally["refused, did not happen"], 0);
}

}  // namespace
}  // namespace hustings::test
