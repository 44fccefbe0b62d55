#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "process/descriptor.hpp"

namespace hustings::cli {

using Variables = std::map<std::string, std::string>;

/// Our own environment.
Variables environment();

inline constexpr pid_t new_group = 0;

struct Launch {
  std::vector<std::string> arguments;
  /// The file to run, if it is not the first argument.
  std::string program;
  /// Added to our environment.
  Variables variables;
  /// The process group to join. Empty for ours.
  std::optional<pid_t> group = new_group;
  /// Gives it /dev/null as input, and no descriptor beyond the standard three.
  bool detached = false;
  /// Descriptors that it inherits although they are close-on-exec.
  std::vector<int> shared;
};

/// Runs `line` with sh, detached.
Launch shell_line(const std::string& line, Variables variables);

/// Searches PATH. Throws std::system_error if the program cannot be started.
pid_t spawn(const Launch& launch);

/// The errno that starting `program` would give, or 0.
int probe_program(const std::string& program);

/// 126 or 127, as a shell would exit for that errno.
int exit_code_for(int spawn_error);

/// A process that cannot outlive its owner. When this object is destroyed or our process dies, even
/// by SIGKILL, the kernel kills the process, with its whole group if it was given a new one.
class Child {
 public:
  explicit Child(const Launch& launch);

  pid_t pid() const { return pid_; }

 private:
  std::array<Descriptor, 2> tripwire_;
  pid_t pid_;
};

/// Whether we belong to an interactive job, whose processes must stay in one group to use the
/// terminal.
bool on_terminal();

}  // namespace hustings::cli
