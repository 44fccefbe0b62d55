#include "api/crash_guard.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "embedded/guard_image.hpp"
#include "guard/briefing.hpp"

namespace hustings::detail {
namespace {

using runtime::Descriptor;
using namespace std::chrono_literals;

constexpr std::string_view starting = "start the crash guard";

/// A copy numbered above the guard's own descriptors, so that no dup2 overwrites another's source.
Descriptor raised(const Descriptor& fd) {
  return {fcntl(fd.get(), F_DUPFD_CLOEXEC, guard::image_fd + 1), starting};
}

Descriptor open_process(pid_t pid) { return {syscall(SYS_pidfd_open, pid, 0), starting}; }

Descriptor load_image() {
  const Descriptor file(memfd_create("hustings-guard", MFD_CLOEXEC), starting);
  const std::string_view image = guard_image();
  if (write(file.get(), image.data(), image.size()) != std::ssize(image))
    runtime::throw_errno(starting);
  return raised(file);
}

pid_t launch(const Descriptor& image, const Descriptor& channel, const Descriptor& owner) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, channel.get(), guard::channel_fd);
  posix_spawn_file_actions_adddup2(&files, owner.get(), guard::owner_fd);
  posix_spawn_file_actions_adddup2(&files, image.get(), guard::image_fd);
  posix_spawn_file_actions_addclosefrom_np(&files, guard::image_fd + 1);
  for (const int stream : {0, 1, 2}) {
    posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
  }
  // A signal to the owner's process group or service must leave the guard to do its job.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigmask(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

  std::string name = "hustings-guard";
  const std::array<char*, 2> arguments{name.data(), nullptr};
  const std::string file = "/proc/self/fd/" + std::to_string(guard::image_fd);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, file.c_str(), &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  errno = error;
  if (error != 0) runtime::throw_errno(starting);
  return pid;
}

}  // namespace

std::optional<SessionTicket> ticket_of(const core::Session& session) {
  if (session.handshake().session_id == 0 || session.state() == State::closed) return std::nullopt;
  SessionTicket ticket{session.handshake().session_id};
  session.handshake().password.copy(ticket.password.data(), ticket.password.size());
  return ticket;
}

CrashGuard::CrashGuard(runtime::Driver& driver, const ClientOptions& options)
    : driver_(driver),
      briefing_(guard::encode(options)),
      image_(load_image()),
      timer_(driver.session().scheduler(), [this] { tend(); }),
      on_state_(driver.session().state_changed(), timer_) {
  spawn();
}

void CrashGuard::spawn() {
  std::array<int, 2> ends{-1, -1};
  socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data());
  channel_ = {ends[0], starting};
  const Descriptor far_end(ends[1], starting);
  if (!send(briefing_.data(), briefing_.size())) runtime::throw_errno(starting);
  told_.reset();
  process_ = open_process(launch(image_, raised(far_end), raised(open_process(getpid()))));
  driver_.when_readable(raised(process_), [this, alive = scope_.token()] {
    if (alive.expired()) return;
    driver_.session().outbox().log(LogLevel::warning, "the crash guard died; starting another");
    reap();
    timer_.soon();
  });
}

void CrashGuard::tend() {
  core::Session& session = driver_.session();
  if (process_.get() < 0) {
    const core::Instant now = session.scheduler().now();
    if (now < respawn_at_) return timer_.by(respawn_at_);
    respawn_at_ = now + 1s;
    try {
      spawn();
    } catch (const Error& error) {
      session.outbox().report(error);
      return timer_.by(respawn_at_);
    }
  }
  const auto ticket = ticket_of(session);
  if (!ticket || ticket == told_) return;
  told_ = ticket;
  if (send(&*ticket, sizeof *ticket)) return;
  reap();  // It has died or stopped reading.
  timer_.soon();
}

void CrashGuard::reap() {
  scope_.reset();
  const Descriptor process = std::move(process_);
  if (process.get() < 0) return;
  syscall(SYS_pidfd_send_signal, process.get(), SIGKILL, nullptr, 0);
  siginfo_t status;
  TEMP_FAILURE_RETRY(waitid(P_PIDFD, static_cast<id_t>(process.get()), &status, WEXITED));
}

bool CrashGuard::send(const void* message, std::size_t size) const {
  return ::send(channel_.get(), message, size, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

}  // namespace hustings::detail
