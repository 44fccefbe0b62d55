#pragma once

#include <hustings/options.hpp>

#include <filesystem>
#include <span>

#include "servers.hpp"

namespace hustings::test {

/// Of the user `billing`, for digest and for SASL.
inline constexpr const char* password = "billing s3cret:=,";

/// One way to secure a client, and a server that insists on it.
struct Scheme {
  enum Proof { none, certificate, digest, sasl, kerberos };

  /// `files` is the directory of `certificates()`.
  ClientOptions options(std::uint16_t port, const std::filesystem::path& files) const;
  /// The server's port for this scheme, and options that lead straight to it.
  std::uint16_t port() const;
  ClientOptions options() const;

  const char* name;
  Policy policy;
  bool tls;
  Proof proof;
};

std::span<const Scheme> schemes();
const Scheme& scheme(std::string_view name);

}  // namespace hustings::test
