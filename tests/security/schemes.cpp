#include "schemes.hpp"

#include <algorithm>
#include <array>

#include "issuers.hpp"

namespace hustings::test {

ClientOptions Scheme::options(std::uint16_t port, const std::filesystem::path& files) const {
  ClientOptions options{.servers = "localhost:" + std::to_string(port)};
  if (tls) options.tls = {.ca_file = files / "ca.crt"};
  if (proof == certificate) {
    options.tls->certificate_file = files / "billing.crt";
    options.tls->key_file = files / "billing-locked.key";
    options.tls->key_password = key_password;
  }
  if (proof == digest) options.digest = {"billing", password};
  if (proof == sasl) options.sasl = {.user = "billing", .password = password};
  if (proof == kerberos) options.sasl = {.mechanism = SaslMechanism::kerberos};
  return options;
}

std::uint16_t Scheme::port() const {
  return tls ? server_with(policy).secure_port() : server_with(policy).port();
}

ClientOptions Scheme::options() const { return options(port(), certificates()); }

std::span<const Scheme> schemes() {
  static constexpr std::array all{
      Scheme{"tls", Policy::open, true, Scheme::none},
      Scheme{"mutual_tls", Policy::certificate, true, Scheme::certificate},
      Scheme{"digest", Policy::certificate, false, Scheme::digest},
      Scheme{"sasl", Policy::sasl, false, Scheme::sasl},
      Scheme{"sasl_over_tls", Policy::sasl, true, Scheme::sasl},
      Scheme{"kerberos", Policy::kerberos, false, Scheme::kerberos},
      Scheme{"kerberos_over_tls", Policy::kerberos, true, Scheme::kerberos},
  };
  return {all.begin(),
          HUSTINGS_SASL ? all.end() : std::ranges::find(all, Scheme::sasl, &Scheme::proof)};
}

const Scheme& scheme(std::string_view name) {
  return *std::ranges::find(schemes(), name, &Scheme::name);
}

}  // namespace hustings::test
