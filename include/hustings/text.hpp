// Settings as people type them. Each parser throws Errc::invalid_argument with the cause and, where
// it can tell, the corrected form.
#pragma once

#include <hustings/export.hpp>
#include <hustings/options.hpp>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hustings {

struct Server {
  std::string host;  ///< A name or an address, without brackets.
  std::uint16_t port = 2181;

  bool operator==(const Server&) const = default;
};

struct ConnectString {
  std::vector<Server> servers;
  std::string chroot;  ///< Empty, or a path such as `/app`.

  bool operator==(const ConnectString&) const = default;
};

HUSTINGS_EXPORT ConnectString parse_connect_string(std::string_view text);

/// `host:port`, with brackets round an IPv6 address.
HUSTINGS_EXPORT std::string to_string(const Server& server);

/// Takes `500ms`, `2.5 s`, `1m30s`, `5min` and `1h`. A unit is required, except for `0`.
HUSTINGS_EXPORT std::chrono::milliseconds parse_duration(std::string_view text);

/// `500ms` or `2.5s`, in a form that parse_duration reads.
HUSTINGS_EXPORT std::string format_duration(std::chrono::milliseconds duration);

/// Takes `scheme:id:permissions`, as ZooKeeper's shell does.
HUSTINGS_EXPORT Acl parse_acl(std::string_view text);

}  // namespace hustings
