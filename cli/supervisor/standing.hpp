#pragma once

#include <hustings/lease.hpp>
#include <hustings/options.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string_view>

#include "guard/channel.hpp"
#include "output/log.hpp"

namespace hustings::cli {

enum class Role : std::uint8_t {
  connecting,
  standby,
  starting,
  leader,
  stopping,
  unhealthy,
  backoff
};

inline constexpr std::array<std::string_view, 7> role_names{
    "connecting", "standby", "starting", "leader", "stopping", "unhealthy", "backoff"};

/// Where a contender stands. It logs each change and tells systemd of it. Thread-safe.
class Standing {
 public:
  struct Snapshot {
    Role role = Role::connecting;
    Lease lease;
    std::uint64_t terms = 0;
    std::uint64_t demote_failures = 0;
    std::map<std::string_view, std::uint64_t> losses;

    bool leading() const { return role == Role::leader && lease.valid() && !lease.reason(); }
    bool ready() const { return role == Role::standby || role == Role::starting || leading(); }
  };

  /// `identity` goes on every line.
  Standing(Log& log, Fields identity, bool checks_health);

  void connection_changed(State state);
  void health_changed(bool healthy, std::string_view detail);
  void elected(const Lease& lease);
  void started(const Started& started);
  void stopping(const Cause& cause);
  /// The role stays `stopping` until one of the next three is called.
  void deposed(const Ended& ended);
  void rejoining();
  void backing_off(std::chrono::milliseconds pause);
  void leaving();

  Snapshot snapshot() const;

 private:
  void enter(std::optional<Role> phase);
  void note(LogLevel level, std::string_view message, Fields fields = {});

  Log& log_;
  const Fields identity_;
  mutable std::mutex mutex_;
  Snapshot now_;
  std::optional<Role> phase_;  // Empty while the role follows from health and the connection.
  std::optional<bool> healthy_;
  bool connected_ = false;
};

}  // namespace hustings::cli
