#include <fmt/core.h>

#include <csignal>
#include <fstream>

#include "witness.hpp"

namespace hustings::test {
namespace {

TEST(Command, KeepsItsSecretsAndItsGuardUsesThem) {
  const Scheme& secured = scheme("sasl_over_tls");
  const testkit::TemporaryDirectory home;
  std::ofstream(home.path() / "password") << password << '\n';
  const std::string path = unique_path();
  // The work shows what it can see of itself, of the guard and of the supervisor.
  const std::string work = R"(
    supervisor=$(sed -n 's/^PPid:\s*//p' /proc/$PPID/status)
    for pid in $$ $PPID $supervisor; do cat /proc/$pid/cmdline /proc/$pid/environ; done
    printf '\nshown\n'; exec cat)";
  testkit::Process command(
      {COMMAND_FILE,
       "run",
       path,
       "--servers",
       secured.options().servers,
       "--timeout",
       "1min",
       "--log-level",
       "debug",
       "--tls-ca",
       "ca.crt",
       "--tls-cert",
       "billing.crt",
       "--tls-key",
       "billing-locked.key",
       "--sasl-user",
       "billing",
       "--sasl-password-file",
       home.path() / "password",
       "--shell",
       work},
      {.environment = {fmt::format("HUSTINGS_TLS_KEY_PASSWORD={}", key_password)},
       .directory = certificates(),
       .merge_stderr = true});
  std::string seen;
  for (auto line = command.read_line(); line != "shown"; line = command.read_line()) {
    ASSERT_TRUE(line) << seen;
    seen += *line + '\n';
  }

  const Witness witness(secured.options());
  const Election standby = contend(witness, path, "standby");
  command.signal(SIGKILL);
  EXPECT_TRUE(standby.wait_for_leadership(patience));
  EXPECT_THAT(seen + command.read_all(),
              AllOf(HasSubstr("HUSTINGS_TOKEN="), HasSubstr("--sasl-password-file"),
                    testing::Not(HasSubstr(secret_mark))));
}

TEST(Command, CheckTellsARightPasswordFromAWrongOne) {
  const auto check = [](const std::string& given) {
    testkit::Process command(
        {COMMAND_FILE, "check", unique_path(), "--servers",
         scheme("sasl_over_tls").options().servers, "--timeout", "30s", "--tls-ca",
         certificates() / "ca.crt", "--sasl-user", "billing"},
        {.environment = {"HUSTINGS_SASL_PASSWORD=" + given}, .merge_stderr = true});
    const std::string output = command.read_all();
    EXPECT_THAT(output, testing::Not(HasSubstr(secret_mark)));
    return fmt::format("{}exit {}", output, command.wait().value());
  };
  EXPECT_THAT(check(password), testing::EndsWith("exit 0"));
  EXPECT_THAT(check("wrong-s3cret"), AllOf(HasSubstr("password"), testing::EndsWith("exit 121")));
}

}  // namespace
}  // namespace hustings::test
