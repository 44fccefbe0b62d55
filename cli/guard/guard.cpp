#include "guard/guard.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <algorithm>
#include <ctime>

#include "exit_code.hpp"
#include "guard/plan.hpp"
#include "output/log.hpp"
#include "process/signals.hpp"
#include "process/tree.hpp"
#include "settings/connection.hpp"

namespace hustings::cli {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration max_kill_margin = 100ms;
/// Deaths wake the guard at once. This only paces the retries for a process that will not die.
constexpr auto kill_retry = 20ms;
constexpr auto kill_patience = 1s;

/// A timer that sends SIGCONT, so that it wakes this process even from SIGSTOP.
class Alarm {
 public:
  Alarm() {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGCONT;
    checked(::timer_create(CLOCK_BOOTTIME, &event, &timer_), "timer_create");
  }
  Alarm(const Alarm&) = delete;
  ~Alarm() { ::timer_delete(timer_); }

  void set(Clock::time_point time) const {
    itimerspec setting{};
    if (time != never) {
      const auto ticks = std::max(time.time_since_epoch(), Clock::duration(1));  // 0 disarms.
      setting.it_value = {ticks / 1s, (ticks % 1s).count()};
    }
    ::timer_settime(timer_, TIMER_ABSTIME, &setting, nullptr);
  }

 private:
  timer_t timer_{};
};

sigset_t every_signal() {
  sigset_t all;
  ::sigfillset(&all);
  return all;
}

class Guard {
 public:
  Guard(const Settings& settings, Descriptor socket)
      : log_(settings, LogLevel::warning),
        plan_(settings),
        client_options_(client_options(settings, log_)),
        channel_(std::move(socket)) {
    adopt_orphans();
    ::prctl(PR_SET_PDEATHSIG, SIGCONT);  // In case this process is stopped just then.
    // Leaves the supervisor's group, so that what stops or kills the job spares the guard. A group
    // that began outside our PID namespace has no number here, and could not be joined again.
    const pid_t job = ::getpgrp();
    if (on_terminal()) command_group_ = job == 0 ? std::nullopt : std::optional(job);
    if (command_group_) ::setpgid(0, 0);
    spared_.groups = {job};
  }

  void run() {
    while (channel_.open() || term_) {
      if (term_) {
        const Ended ended = serve_term();
        term_.reset();
        channel_.send(ended);
      } else {
        wait_until(never);
      }
    }
    if (!ticket_) return;
    const bool closed = close_session(client_options_, *ticket_, plan_.timeout);
    log_.write(LogLevel::warning,
               closed ? "the supervisor died; its work is stopped and its session closed"
                      : "the supervisor died; its work is stopped and its session left to expire");
  }

 private:
  struct Term {
    std::optional<std::int64_t> token;
    Deadline deadline;
    bool needs_demotion = false;
    std::optional<Cause> cause;  // Set once the term is ending.
    Clock::time_point kill_by = never;
    std::vector<Child> children;
    std::optional<pid_t> command;
    std::map<pid_t, std::optional<int>> exit_codes;  // Of `children`.
    int last_exit_code = 0;                          // Of any process.
  };

  Ended serve_term() {
    std::optional<int> failure;
    if (!ending() && promote() && !ending()) failure = start_command();
    while (!ending()) {
      if (failure || command_exit_code()) {
        if (has_children_ && command_exit_code() == 0)
          log_.write(
              LogLevel::warning,
              "the command left processes behind; stopping them. To wait for them, use --forking");
        end(Event::command_ended, term_->deadline.grace);
      } else {
        wait_until(term_->deadline.stop_time());
      }
    }
    stop_tree();
    Ended ended{*term_->cause, failure ? failure : command_exit_code()};
    ended.demote_failed = !demote();
    kill_tree(never);
    return ended;
  }

  /// Empty while the command runs, or if there is none.
  std::optional<int> command_exit_code() const {
    const auto first = exit_code_of(term_->command);
    if (first != 0 || !plan_.forking) return first;
    return has_children_ ? std::nullopt : std::optional(term_->last_exit_code);
  }

  bool promote() {
    term_->needs_demotion = true;
    if (plan_.promote.empty()) return true;
    const bool promoted = run_hook("promote", plan_.promote, true);
    if (!promoted && !ending()) end(Reason::promotion_failed, term_->deadline.grace);
    return promoted;
  }

  bool demote() {
    if (plan_.demote.empty() || !term_->needs_demotion) return true;
    const bool demoted = run_hook("demote", plan_.demote, false);
    if (Clock::now() > term_->deadline.end) {
      log_.write(LogLevel::error,
                 "the demote hook ended after the lease, when a successor may have started; "
                 "raise --grace");
    }
    return demoted;
  }

  /// Returns an exit code if the command cannot be started.
  std::optional<int> start_command() {
    try {
      if (!plan_.command.empty()) {
        term_->command =
            start({.arguments = plan_.command, .variables = variables(), .group = command_group_});
      }
    } catch (const std::system_error& error) {
      log_.write(LogLevel::error, error.what());
      return exit_code_for(error.code().value());
    }
    channel_.send(Started{term_->command});
    return std::nullopt;
  }

  bool run_hook(const std::string& name, const std::string& line, bool yields_to_end) {
    const auto fail = [&](const std::string& how) {
      log_.write(LogLevel::error, "the " + name + " hook " + how);
      return false;
    };
    pid_t hook = 0;
    try {
      hook = start(shell_line(line, variables()));
    } catch (const std::system_error& error) {
      return fail(std::string("did not start: ") + error.what());
    }
    const auto limit = Clock::now() + plan_.hook_timeout;
    while (!exit_code_of(hook)) {
      if (yields_to_end && ending()) return false;
      if (Clock::now() >= limit) return fail("timed out");
      wait_until(yields_to_end ? std::min(limit, term_->deadline.stop_time()) : limit);
    }
    const int code = *exit_code_of(hook);
    return code == 0 || fail("failed with status " + std::to_string(code));
  }

  Variables variables() const {
    Variables variables = plan_.variables;
    if (term_->token) variables["HUSTINGS_TOKEN"] = std::to_string(*term_->token);
    if (term_->cause) variables["HUSTINGS_REASON"] = name_of(*term_->cause);
    return variables;
  }

  pid_t start(const Launch& launch) {
    const pid_t pid = term_->children.emplace_back(launch).pid();
    term_->exit_codes[pid].reset();
    has_children_ = true;
    return pid;
  }

  std::optional<int> exit_code_of(std::optional<pid_t> child) const {
    return child ? term_->exit_codes.at(*child) : std::nullopt;
  }

  /// The first cause stands, and the shortest allowance.
  void end(Cause cause, Clock::duration allowance) {
    if (!term_->cause) term_->cause = cause;
    term_->kill_by = std::min(term_->kill_by, Clock::now() + allowance);
  }

  bool ending() {
    if (!term_->cause && Clock::now() >= term_->deadline.stop_time()) {
      end(Reason::lease_expired, term_->deadline.grace);
    }
    return term_->cause.has_value();
  }

  /// Early enough for SIGKILL to land, and for the demote hook to run, inside the lease.
  Clock::time_point kill_time() const {
    const auto [end, grace] = term_->deadline;
    const auto reserve = plan_.demote.empty() ? std::min(grace / 4, max_kill_margin) : grace / 2;
    return std::min(term_->kill_by, end - reserve);
  }

  void stop_tree() {
    if (has_children_ && Clock::now() < kill_time()) {
      signal_tree(plan_.stop_signal, spared_);
      signal_tree(SIGCONT, spared_);  // A suspended process could not act on the stop signal.
      while (has_children_ && Clock::now() < kill_time()) wait_until(kill_time());
    }
    if (!has_children_) return;
    log_.write(LogLevel::warning, "the work has had its time to stop; killing it");
    if (!kill_tree(Clock::now() + kill_patience)) {
      log_.write(LogLevel::error,
                 "a process survives SIGKILL (it is another user's, or stuck in the kernel); "
                 "not releasing until it is gone");
    }
  }

  bool kill_tree(Clock::time_point limit) {
    while (has_children_ && Clock::now() < limit) {
      signal_tree(SIGKILL, spared_);
      wait_until(Clock::now() + kill_retry);
    }
    return !has_children_;
  }

  /// Returns at `time`, or earlier if anything has happened.
  void wait_until(Clock::time_point time) {
    alarm_.set(time);
    std::array<pollfd, 2> sources{
        {{signals_.descriptor(), POLLIN}, {channel_.open() ? channel_.descriptor() : -1, POLLIN}}};
    ::poll(sources.data(), sources.size(), -1);
    // Signals only wake the guard. It takes its orders from the supervisor and the clock.
    while (signals_.take()) {
    }
    has_children_ = reap([&](pid_t pid, int code) {
      if (!term_) return;
      term_->last_exit_code = code;
      const auto found = term_->exit_codes.find(pid);
      if (found != term_->exit_codes.end() && !found->second) found->second = code;
    });
    while (const auto order = channel_.receive()) {
      std::visit([&](const auto& held) { obey(held); }, *order);
    }
    if (term_ && !channel_.open()) end(Event::supervisor_died, term_->deadline.grace);
  }

  void obey(const std::optional<SessionTicket>& ticket) { ticket_ = ticket; }
  void obey(const Begin& begin) { term_ = Term{begin.token, begin.deadline}; }
  void obey(const Recover& recover) {
    term_ = Term{.token = recover.token, .needs_demotion = true, .cause = Event::guard_died};
  }
  // These three may arrive just after the term that they were meant for.
  void obey(const Deadline& deadline) {
    if (term_) term_->deadline = deadline;
  }
  void obey(const End& order) {
    if (term_) end(order.cause, order.allowance);
  }
  void obey(const Forward& forward) {
    if (!term_ || !term_->command || term_->cause) return;
    // Once a forking command's first process is gone, the daemon is a child of ours.
    for (const pid_t pid : exit_code_of(term_->command) ? children() : std::set{*term_->command}) {
      ::kill(pid, forward.signal);
    }
  }

  SignalQueue signals_{every_signal()};
  Alarm alarm_;
  Log log_;
  Plan plan_;
  ClientOptions client_options_;
  Channel<Report, Order> channel_;
  std::optional<pid_t> command_group_ = new_group;
  Spared spared_;
  std::optional<SessionTicket> ticket_;
  std::optional<Term> term_;
  bool has_children_ = false;
};

std::string read_and_close(const Descriptor file) {
  std::string bytes(checked(::lseek(file.get(), 0, SEEK_END), "lseek"), '\0');
  checked(::pread(file.get(), bytes.data(), bytes.size(), 0), "read");
  return bytes;
}

}  // namespace

GuardProcess start_guard(const Settings& settings) {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  // The settings hold secrets, so they travel neither as arguments nor in the environment.
  const Descriptor file(checked(::memfd_create("settings", MFD_CLOEXEC), "memfd_create"));
  const std::string bytes = settings.encode();
  checked(::write(file.get(), bytes.data(), bytes.size()), "write");
  const pid_t pid = spawn(
      {.arguments = {std::string(guard_name), std::to_string(ends[1]), std::to_string(file.get())},
       .program = "/proc/self/exe",  // The same version, even after a package upgrade.
       .group = std::nullopt,
       .shared = {theirs.get(), file.get()}});
  return {pid, Channel<Order, Report>(std::move(ours))};
}

int guard_main(const std::vector<std::string>& arguments) {
  ::prctl(PR_SET_NAME, std::string(guard_name).c_str());
  Descriptor socket(std::stoi(arguments.at(0)));
  checked(::fcntl(socket.get(), F_SETFD, FD_CLOEXEC), "fcntl");
  const auto settings = Settings::decode(read_and_close(Descriptor(std::stoi(arguments.at(1)))));
  Guard(settings, std::move(socket)).run();
  return exit_code::ok;
}

}  // namespace hustings::cli
