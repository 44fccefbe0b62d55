// Text for people. What users and peers supply is escaped, so it cannot forge a line or drive a
// terminal.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hustings::cli {

/// Writes `text` and a newline to standard output at once.
void print(std::string_view text);

/// Escapes control characters and bytes that are not UTF-8.
std::string printable(std::string_view text);

/// `text` if it reads as one word, and otherwise `text` escaped and in quotes.
std::string word(std::string_view text);

/// RFC 3339, in UTC, with milliseconds.
std::string timestamp(std::chrono::system_clock::time_point time);

/// Rows in aligned columns, each line indented by two spaces.
std::string table(const std::vector<std::vector<std::string>>& rows);

/// The values are those of the terminal's escape sequences.
enum class Colour : std::uint8_t {
  plain = 0,
  bold = 1,
  dim = 2,
  red = 31,
  green = 32,
  yellow = 33
};

/// Colours `text` only if `descriptor` is a terminal that wants it.
std::string painted(Colour colour, std::string_view text, int descriptor = 1);

}  // namespace hustings::cli
