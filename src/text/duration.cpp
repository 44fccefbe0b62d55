#include <fmt/format.h>
#include <hustings/text.hpp>

#include <cmath>

#include "text/scan.hpp"
#include "text/unicode.hpp"

namespace hustings {
namespace {

std::optional<double> milliseconds_in(std::string_view unit) {
  if (unit == "ms") return 1;
  if (unit == "s" || unit == "sec") return 1e3;
  if (unit == "m" || unit == "min") return 60e3;
  if (unit == "h") return 3600e3;
  if (unit == "d") return 86400e3;
  return std::nullopt;
}

}  // namespace

std::chrono::milliseconds parse_duration(std::string_view text) {
  const auto error = [text](std::string_view cause) {
    return Error(Errc::invalid_argument,
                 fmt::format("bad duration {}: {}", text::quote(text), cause));
  };
  std::string_view rest = text::trim(text);
  if (rest == "0") return {};
  if (rest.starts_with('-')) throw error("it is negative");
  double total = 0;
  do {
    const std::string_view digits = text::take_while(rest, "0123456789.");
    const auto number = text::to_number<double>(digits);
    if (!number) throw error("use a number and a unit, such as 500ms, 2.5s or 1m30s");
    if (rest.starts_with(',')) throw error("write decimals with a point, and no other separator");
    text::take_while(rest, text::blanks);
    if (rest.empty()) throw error(fmt::format("it needs a unit, such as {0}ms or {0}s", digits));
    const auto scale = milliseconds_in(text::take_while(rest, "abcdefghijklmnopqrstuvwxyz"));
    if (!scale) throw error("the unit must be ms, s, m, min, h or d");
    total += *number * *scale;
    text::take_while(rest, text::blanks);
  } while (!rest.empty());
  if (total > 3650 * 86400e3) throw error("it is over ten years");
  if (total > 0 && total < 1) throw error("it is under a millisecond");
  return std::chrono::milliseconds{std::llround(total)};
}

std::string format_duration(std::chrono::milliseconds duration) {
  if (duration < std::chrono::seconds{1}) return fmt::format("{}ms", duration.count());
  return fmt::format("{}s", std::chrono::duration<double>(duration).count());
}

}  // namespace hustings
