#pragma once

#include <string_view>

namespace hustings::detail {

/// The bytes of the crash guard's executable.
std::string_view guard_image();

}  // namespace hustings::detail
