#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hustings::text {

/// Empty if `bytes` is not UTF-8.
std::optional<std::u32string> code_points(std::string_view bytes);

/// In quotes, on one line and of bounded length, for messages.
std::string quote(std::string_view bytes);

/// As ObjectOutputStream writes a String. `utf8` must be valid and under 21,845 bytes.
std::string to_java_serialized(std::string_view utf8);

/// The text of a serialized String, or `bytes` itself if it is anything else.
std::string from_java_serialized(std::string_view bytes);

}  // namespace hustings::text
