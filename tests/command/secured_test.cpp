// The security options, against servers that insist on them.
#include <csignal>

#include "command/harness.hpp"
#include "security/issuers.hpp"
#include "security/schemes.hpp"

namespace hustings::test {
namespace {

class Secured : public CommandTest, public testing::WithParamInterface<const char*> {
 protected:
  /// The command's spelling of a client's TLS and Kerberos options.
  Words flags_for(const ClientOptions& options) const {
    Words flags{"--servers", options.servers};
    const auto add = [&](const std::string& flag, const std::string& value) {
      if (value.empty()) return;
      flags = flags + Words{flag, flag.ends_with("-file") ? write(flag, value + "\n") : value};
    };
    if (options.tls) {
      add("--tls-ca", options.tls->ca_file);
      add("--tls-cert", options.tls->certificate_file);
      add("--tls-key", options.tls->key_file);
      add("--tls-key-password-file", options.tls->key_password);
    }
    if (options.sasl) add("--sasl", "kerberos");
    return flags;
  }
};

TEST_P(Secured, TheGuardClosesTheSessionOfAKilledSupervisor) {
  const Words flags = flags_for(scheme(GetParam()).options());
  const Words options = flags + Words{"--timeout", "60s", "--log-level", "debug"} + polite_daemon;
  auto a = contend("a", options);
  ASSERT_TRUE(journalled("a start"));
  const auto b = contend("b", options);
  ASSERT_TRUE(b.prints("standing by"));
  EXPECT_EQ(hustings(Words{"check", path} + flags).code, 0);
  a->signal(SIGKILL);
  ASSERT_TRUE(journalled("b start"));
  EXPECT_THAT(journal(), testing::ElementsAre("a start", "a stop", "b start"));
  EXPECT_THAT(a.output() + b.output(), Not(HasSubstr(secret_mark)));
}

INSTANTIATE_TEST_SUITE_P(Tls, Secured, testing::Values("mutual_tls"));
#if HUSTINGS_SASL
INSTANTIATE_TEST_SUITE_P(Kerberos, Secured, testing::Values("kerberos"));
#endif

TEST_F(Secured, TheServersNameIsVerifiedUnlessAnotherIsExpected) {
  // The certificate is for localhost, and not for this address.
  ClientOptions options = scheme("mutual_tls").options();
  options.servers = "127.0.0.1:" + std::to_string(scheme("mutual_tls").port());
  const Words status = Words{"status", path} + flags_for(options);
  const auto [code, output] = hustings(status);
  EXPECT_EQ(code, 121);
  EXPECT_THAT(output, HasSubstr("certificate"));
  EXPECT_EQ(hustings(status + Words{"--tls-server-name", "localhost"}).code, 3);
}

}  // namespace
}  // namespace hustings::test
