#pragma once

#include "hustings/testkit/ensemble.hpp"

namespace hustings::test {

/// What a server asks of its clients. Each has a plain port and a TLS port.
enum class Policy {
  open,         ///< Nothing.
  expired,      ///< Nothing, but its own certificate has expired.
  certificate,  ///< A client certificate or, on the plain port, a digest.
  sasl,         ///< SASL DIGEST-MD5, as `billing`.
  kerberos,
};

/// Started on first use, and shared by the whole program.
testkit::Ensemble& server_with(Policy policy);

}  // namespace hustings::test
