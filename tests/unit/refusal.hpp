#pragma once

#include <gmock/gmock.h>
#include <hustings/error.hpp>

namespace hustings::test {

/// Matches a function that throws Errc::invalid_argument, with all of `parts` in the message.
template <class... Parts>
auto is_refused_with(Parts... parts) {
  using namespace testing;
  return Throws<Error>(AllOf(Property(&Error::code, Eq(Errc::invalid_argument)),
                             Property(&Error::what, HasSubstr(parts))...));
}

}  // namespace hustings::test
