#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hustings::testkit {

/// How long the kit waits for something that should happen. Generous, for loaded machines.
inline constexpr std::chrono::milliseconds patience = std::chrono::seconds(30);

struct ProcessOptions {
  /// "NAME=value" sets a variable and "NAME" removes one. The rest is inherited.
  std::vector<std::string> environment;
  /// The working directory, if not the caller's.
  std::filesystem::path directory;
  /// Sends standard error where standard output goes, instead of to the caller's.
  bool merge_stderr = false;
  /// Appends standard output to this file instead of a pipe.
  std::filesystem::path output_file;
};

/// A child process with piped input and output, default signal handling and no other inherited
/// descriptor. Its process group is killed when this object is destroyed or the caller dies, even
/// by SIGKILL. One thread may read while another uses the other functions.
class Process {
 public:
  /// Looks `command[0]` up in PATH. Throws std::system_error if it cannot be started.
  explicit Process(const std::vector<std::string>& command, const ProcessOptions& options = {});
  Process(Process&&) noexcept;
  Process& operator=(Process&&) noexcept;
  ~Process();

  int pid() const;

  /// The next line without its newline, or nothing on timeout or at the end of the output.
  std::optional<std::string> read_line(std::chrono::milliseconds timeout = patience);
  /// Skips lines up to the first that contains `text`, and returns that one.
  std::optional<std::string> read_until(std::string_view text,
                                        std::chrono::milliseconds timeout = patience);
  /// Everything up to the end of the output, or what came before the timeout.
  std::string read_all(std::chrono::milliseconds timeout = patience);

  /// False if the child no longer reads. Never raises SIGPIPE.
  bool write_line(std::string_view line);
  void close_input();

  /// Signals the child alone, if it has not exited. SIGSTOP returns once the child has stopped.
  void signal(int number);
  /// The exit code, or minus the number of the signal that ended the child; nothing on timeout.
  std::optional<int> wait(std::chrono::milliseconds timeout = patience);
  bool running() { return !wait(std::chrono::milliseconds(0)); }

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A new directory that is removed when this object is destroyed or the caller dies.
class TemporaryDirectory {
 public:
  /// Creates it under `parent`, or under the system's temporary directory if that is empty.
  explicit TemporaryDirectory(const std::filesystem::path& parent = {});
  ~TemporaryDirectory();

  const std::filesystem::path& path() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hustings::testkit
