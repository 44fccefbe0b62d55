#pragma once

#include <hustings/options.hpp>

#include <memory>
#include <optional>
#include <string>

namespace hustings::runtime {

/// Whether the library was built with SASL.
bool sasl_available();

/// One connection's SASL exchange.
class SaslConversation {
 public:
  struct Step {
    std::string token;
    bool done;
    std::string principal;  ///< Once done.
  };

  static std::unique_ptr<SaslConversation> create(const SaslOptions& options,
                                                  const std::string& host);
  virtual ~SaslConversation() = default;

  /// The first step has no challenge. It may block on a Kerberos server, and throws
  /// Errc::authentication, or Errc::unreachable if that server is down.
  virtual Step step(const std::optional<std::string>& challenge) = 0;
};

}  // namespace hustings::runtime
