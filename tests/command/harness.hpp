// Runs the real `hustings` executable, as an operator would.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hustings/testkit/process.hpp"
#include "hustings/testkit/proxy.hpp"
#include "support/eventually.hpp"
#include "support/server.hpp"
#include "support/usage.hpp"

namespace hustings::test {

using Words = std::vector<std::string>;
using testing::HasSubstr;
using testing::Not;

Words operator+(Words first, const Words& second);

std::string executable();
std::string read_file(const std::filesystem::path& file);
Words lines_of(const std::string& text);

struct Outcome {
  std::optional<int> code;
  std::string output;  ///< Standard output and error.
};

/// A process whose output goes to a file. It is asked to stop when destroyed.
class Background {
 public:
  Background(const Words& command, const testkit::ProcessOptions& options);
  Background(Background&&) = delete;
  ~Background();

  std::string output() const { return read_file(file_); }
  testing::AssertionResult prints(std::string_view text, std::size_t times = 1) const;
  /// The pid of the supervisor's guard, once it has one.
  int guard() const;

  testkit::Process* operator->() { return &process_; }

 private:
  std::filesystem::path file_;
  testkit::Process process_;
};

/// Each test has its own path on the shared server, and its own working directory.
class CommandTest : public testing::Test {
 protected:
  /// Names the shared server, with a timeout whose grace outlasts a busy machine's stalls. No
  /// HUSTINGS_ variable is inherited.
  testkit::ProcessOptions process_options(const Words& environment = {}) const;

  Outcome hustings(const Words& arguments, const Words& environment = {}) const;
  Background spawn(const Words& command, const Words& environment = {});
  Background start(const Words& arguments, const Words& environment = {});
  /// `hustings run` on the test's path.
  Background contend(const std::string& id, const Words& arguments);

  /// Waits until the path has this many nodes.
  testing::AssertionResult queued(std::size_t count) const;

  std::filesystem::path file(const std::string& name) const { return directory_.path() / name; }
  std::string write(const std::string& name, std::string_view text) const;

  /// The lines that commands have appended to the file `journal` in their working directory.
  Words journal() const { return lines_of(read_file(file("journal"))); }
  /// Waits until a line of the journal contains `text`.
  testing::AssertionResult journalled(std::string_view text, std::size_t times = 1) const;

  const std::string path = unique_path();

 private:
  testkit::TemporaryDirectory directory_;
  int outputs_ = 0;
};

/// Work that journals "ID start", and "ID stop" when it gets TERM.
inline const Words polite_daemon{
    "--shell",
    "trap 'echo $HUSTINGS_ID stop >>journal; exit 0' TERM; echo $HUSTINGS_ID start >>journal; "
    "while :; do sleep 1 & wait; done"};

}  // namespace hustings::test
