#include "settings/settings.hpp"

#include <fmt/format.h>
#include <hustings/text.hpp>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <sstream>

namespace hustings::cli {

std::string normalised(std::string_view name) {
  std::string result;
  for (const unsigned char c : name) result += c == '_' ? '-' : static_cast<char>(std::tolower(c));
  return result;
}

void Settings::offer(const Option& option, std::vector<std::string> values, std::string origin) {
  entries_.try_emplace(std::string(option.name), Entry{std::move(values), std::move(origin)});
}

std::vector<std::string> Settings::list(const Option& option) const {
  const auto found = entries_.find(option.name);
  return found == entries_.end() ? std::vector<std::string>{} : found->second.values;
}

std::string Settings::text(const Option& option) const {
  const auto values = list(option);
  return values.empty() ? std::string() : values.back();
}

bool Settings::enabled(const Option& option) const {
  return choice<bool>(option, {{"false", false},
                               {"true", true},
                               {"no", false},
                               {"yes", true},
                               {"off", false},
                               {"on", true},
                               {"0", false},
                               {"1", true}});
}

std::optional<std::int64_t> Settings::number(const Option& option, std::int64_t least,
                                             std::int64_t most) const {
  if (!has(option)) return std::nullopt;
  const std::string digits = text(option);
  const char* end = digits.data() + digits.size();
  std::int64_t value = 0;
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  if (error != std::errc() || stop != end || value < least || value > most) {
    refuse(option, fmt::format("{:?} is not a whole number from {} to {}", digits, least, most));
  }
  return value;
}

std::optional<std::chrono::milliseconds> Settings::duration(const Option& option) const {
  if (!has(option)) return std::nullopt;
  const auto value = parsed(option, [&] { return parse_duration(text(option)); });
  // Keeps every sum of clock readings and settings far from overflow.
  if (value > std::chrono::days(366)) refuse(option, "it must not be longer than a year");
  return value;
}

std::optional<std::chrono::milliseconds> Settings::positive_duration(const Option& option) const {
  const auto value = duration(option);
  if (value == std::chrono::milliseconds::zero()) refuse(option, "it must be longer than 0");
  return value;
}

std::size_t Settings::index_among(const Option& option,
                                  const std::vector<std::string_view>& names) const {
  if (!has(option)) return 0;
  const auto found = std::ranges::find(names, normalised(text(option)));
  if (found == names.end()) {
    refuse(option, fmt::format("{:?} is not one of {}", text(option), fmt::join(names, ", ")));
  }
  return found - names.begin();
}

void Settings::refuse(const Option& option, std::string_view why) const {
  const auto found = entries_.find(option.name);
  if (found == entries_.end()) bad_usage(fmt::format("--{}: {}", option.name, why));
  bad_usage(fmt::format("{}: {}", found->second.origin, why));
}

// No source of settings lets a NUL through, so it can end each field.
std::string Settings::encode() const {
  std::string bytes;
  for (const auto& [name, entry] : entries_) {
    for (const auto& value : entry.values) bytes += fmt::format("{0}{2}{1}{2}", name, value, '\0');
  }
  return bytes;
}

Settings Settings::decode(const std::string& bytes) {
  Settings settings;
  std::istringstream fields(bytes);
  for (std::string name, value;
       std::getline(fields, name, '\0') && std::getline(fields, value, '\0');) {
    settings.entries_[name].values.push_back(value);
  }
  return settings;
}

}  // namespace hustings::cli
