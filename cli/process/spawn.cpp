#include "process/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>

#include <cstdlib>
#include <cstring>
#include <sstream>

#include "exit_code.hpp"
#include "process/signals.hpp"

namespace hustings::cli {
namespace {

constexpr const char* shell = "/bin/sh";

std::vector<std::string> environment_with(Variables variables) {
  variables.merge(environment());
  // systemd's socket is the supervisor's: the command's own "ready" or "stopping" would mislead.
  variables.erase("NOTIFY_SOCKET");
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) entries.emplace_back(name + '=').append(value);
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (auto& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// Returns an errno.
int try_spawn(Launch launch, pid_t& pid) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  if (launch.detached) {
    ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  }
  for (const int number : launch.shared) {
    ::posix_spawn_file_actions_adddup2(&actions, number, number);
  }

  // A shell ignores INT for background jobs, which would disable it as a stop signal. HUP stays
  // ignored if it is, since that is what nohup means.
  const sigset_t none = signal_set({});
  sigset_t restored;
  ::sigfillset(&restored);
  ::sigdelset(&restored, SIGHUP);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setsigdefault(&attributes, &restored);
  ::posix_spawnattr_setpgroup(&attributes, launch.group.value_or(0));
  ::posix_spawnattr_setflags(&attributes,
                             static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                (launch.group ? POSIX_SPAWN_SETPGROUP : 0)));

  auto variables = environment_with(launch.variables);
  const std::string& program = launch.program.empty() ? launch.arguments[0] : launch.program;
  const int error =
      ::posix_spawnp(&pid, program.c_str(), &actions, &attributes,
                     pointers_to(launch.arguments).data(), pointers_to(variables).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  return error;
}

int probe_file(const std::string& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) return errno;
  return S_ISREG(status.st_mode) && ::access(file.c_str(), X_OK) == 0 ? 0 : EACCES;
}

}  // namespace

Variables environment() {
  Variables variables;
  for (char** entry = environ; *entry; ++entry) {
    const char* equals = std::strchr(*entry, '=');
    if (equals) variables.emplace(std::string(*entry, equals - *entry), equals + 1);
  }
  return variables;
}

Launch shell_line(const std::string& line, Variables variables) {
  return {.arguments = {shell, "-c", line}, .variables = std::move(variables), .detached = true};
}

pid_t spawn(const Launch& launch) {
  pid_t pid = 0;
  int error = try_spawn(launch, pid);
  if (error == ENOEXEC) {  // A script without `#!`, which a shell would run.
    Launch script = launch;
    script.arguments.insert(script.arguments.begin(), {shell, "-c", R"(exec "$0" "$@")"});
    error = try_spawn(script, pid);
  }
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), "cannot run " + launch.arguments[0]);
  }
  return pid;
}

int probe_program(const std::string& program) {
  if (program.empty()) return ENOENT;
  if (program.find('/') != std::string::npos) return probe_file(program);
  const char* path = std::getenv("PATH");
  std::istringstream directories(std::string(path ? path : "/bin:/usr/bin") + ':');
  int result = ENOENT;
  for (std::string directory; result != 0 && std::getline(directories, directory, ':');) {
    const int error = probe_file((directory.empty() ? "." : directory) + '/' + program);
    if (error == 0 || error == EACCES) result = error;
  }
  return result;
}

int exit_code_for(int spawn_error) {
  return spawn_error == ENOENT ? exit_code::not_found : exit_code::cannot_execute;
}

// Whichever end of a pipe closes first, the kernel signals the other end's owner. A parent-death
// signal would reach one process only, and is lost when that process changes its user.
Child::Child(const Launch& launch) {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "pipe");
  tripwire_ = {Descriptor(ends[0]), Descriptor(ends[1])};
  pid_ = spawn(launch);
  for (const int end : ends) {
    ::fcntl(end, F_SETOWN, launch.group == new_group ? -pid_ : pid_);
    ::fcntl(end, F_SETSIG, SIGKILL);
    ::fcntl(end, F_SETFL, O_ASYNC);
  }
}

bool on_terminal() {
  if (::tcgetpgrp(STDIN_FILENO) >= 0) return true;
  // With its input redirected, a foreground job may still ask for a password on /dev/tty.
  const Descriptor terminal(::open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  return terminal.get() >= 0 && ::tcgetpgrp(terminal.get()) == ::getpgrp();
}

}  // namespace hustings::cli
