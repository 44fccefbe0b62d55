#include "recipes/companion.hpp"

#include <hustings/options.hpp>
#include <nlohmann/json.hpp>

#include "recipes/naming.hpp"

namespace hustings::core {

std::string Companion::encode() const {
  nlohmann::json header;
  header["format"] = format;
  header["id"] = id;
  header["heartbeat"] = heartbeat;
  header["timeout_ms"] = timeout.count();
  if (token_floor != 0) header["token_floor"] = token_floor;
  if (lock) header["lock"] = true;
  if (since_ms) header["since_ms"] = *since_ms;
  if (step_down) header["step_down"] = true;
  if (!key.empty()) header["key"] = key;
  return header.dump() + '\n' + data;
}

std::optional<Companion> Companion::decode(std::string_view bytes) {
  constexpr std::size_t longest_header = 32768;
  const auto end = bytes.substr(0, longest_header).find('\n');
  if (end == std::string_view::npos) return std::nullopt;
  try {
    const auto header = nlohmann::json::parse(bytes.substr(0, end));
    if (header.at("format") != format) return std::nullopt;
    Companion companion{
        .id = header.at("id"),
        .heartbeat = header.at("heartbeat"),
        .timeout = std::chrono::milliseconds(header.at("timeout_ms").get<std::int64_t>()),
        .token_floor = header.value("token_floor", std::int64_t{}),
        .lock = header.value("lock", false),
        .step_down = header.value("step_down", false),
        .key = header.value("key", ""),
        .data = std::string(bytes.substr(end + 1))};
    if (header.contains("since_ms")) companion.since_ms = header["since_ms"].get<std::int64_t>();
    // An evictor deletes the node named here, and the numbers go into sums.
    const bool sane = is_heartbeat_path(companion.heartbeat) && companion.timeout >= min_timeout &&
                      companion.timeout <= max_timeout && companion.token_floor >= 0 &&
                      companion.token_floor <= max_token_floor;
    return sane ? std::optional(companion) : std::nullopt;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace hustings::core
