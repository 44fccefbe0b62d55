#include "text/unicode.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include <iterator>

namespace hustings::text {
namespace {

constexpr std::string_view java_string_tag{"\xAC\xED\x00\x05\x74", 5};

}  // namespace

std::optional<std::u32string> code_points(std::string_view bytes) {
  if (!utf8::is_valid(bytes)) return std::nullopt;
  return utf8::utf8to32(bytes);
}

std::string quote(std::string_view bytes) {
  constexpr std::size_t longest = 200;
  return fmt::format("{:?}{}", bytes.substr(0, longest), bytes.size() > longest ? "..." : "");
}

// Java encodes each UTF-16 unit on its own, and NUL in two bytes.
std::string to_java_serialized(std::string_view utf8) {
  std::string body;
  for (const char16_t unit : utf8::utf8to16(utf8)) {
    if (unit == 0) {
      body += "\xC0\x80";
    } else {
      utf8::unchecked::append(unit, std::back_inserter(body));
    }
  }
  return std::string(java_string_tag) + static_cast<char>(body.size() >> 8) +
         static_cast<char>(body.size()) + body;
}

std::string from_java_serialized(std::string_view bytes) {
  constexpr std::size_t header = java_string_tag.size() + 2;
  if (!bytes.starts_with(java_string_tag) || bytes.size() < header) return std::string(bytes);
  // The padding keeps the unchecked decoder inside the buffer when the last character is cut off.
  const std::string padded = std::string(bytes.substr(header)) + std::string(4, '\0');
  std::u16string units;
  for (auto at = padded.begin(); at < padded.end() - 4;) {
    units += static_cast<char16_t>(utf8::unchecked::next(at));
  }
  try {
    return utf8::utf16to8(units);
  } catch (const utf8::exception&) {
    return std::string(bytes);
  }
}

}  // namespace hustings::text
