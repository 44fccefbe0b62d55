#pragma once

#include <gmock/gmock.h>
#include <hustings/hustings.hpp>

#include "hustings/testkit/proxy.hpp"
#include "issuers.hpp"
#include "schemes.hpp"
#include "support/eventually.hpp"
#include "support/recorder.hpp"
#include "support/server.hpp"

namespace hustings::test {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testkit::patience;

/// A client whose errors and log are kept. The test fails if a secret shows in either.
struct Witness {
  explicit Witness(ClientOptions options) : client(recorded(std::move(options))) {}
  ~Witness() {
    EXPECT_EQ(log.count(secret_mark) + errors.count(secret_mark), 0U);
    if (testing::Test::HasFailure()) std::cerr << testing::PrintToString(log.events()) << '\n';
  }

  ClientOptions recorded(ClientOptions options) {
    options.log = [this](LogLevel, std::string_view line) { log.add(std::string(line)); };
    options.on_error = [this](const Error& error) { errors.add(error.what()); };
    return options;
  }

  Recorder log;
  Recorder errors;
  Client client;
};

/// An election that has been started.
inline Election contend(const Witness& witness, const std::string& path, const std::string& id) {
  Election election(witness.client, path, {.id = id});
  election.start();
  return election;
}

/// A faulty network, which TLS can cross, in front of a scheme's server.
inline testkit::Proxy proxy_for(const Scheme& scheme) {
  return testkit::Proxy("127.0.0.1:" + std::to_string(scheme.port()), {.raw = true});
}

/// The message of the error that `call` must throw.
inline std::string thrown(Errc expected, const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), expected) << error.what();
    EXPECT_THAT(error.what(), testing::Not(HasSubstr(secret_mark)));
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

/// The error that ends a contender's wait for leadership.
inline std::string failure_of(const Election& election, Errc expected) {
  return thrown(expected, [&] { election.wait_for_leadership(patience); });
}

}  // namespace hustings::test
