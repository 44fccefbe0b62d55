#include "output/json.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <span>

#include "output/text.hpp"

namespace hustings::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json,
                 Json::error_handler_t on_bad_utf8 = Json::error_handler_t::replace) {
  return json.dump(-1, ' ', false, on_bad_utf8);
}

/// JSON cannot hold bytes that are not UTF-8, so those also appear in hex.
void put_bytes(Json& object, const std::string& name, const std::string& bytes) {
  object[name] = bytes;
  if (dump(bytes) == dump(bytes, Json::error_handler_t::ignore)) return;
  const std::span octets(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  object[name + "_hex"] = fmt::format("{:02x}", fmt::join(octets, ""));
}

Json describe(const std::optional<Participant>& participant) {
  if (!participant) return nullptr;
  Json json;
  put_bytes(json, "id", participant->id);
  json["token"] = participant->token;
  put_bytes(json, "data", participant->data);
  json["layout"] = to_string(participant->layout);
  json["node"] = participant->node;
  json["foreign"] = participant->foreign;
  json["shared"] = participant->shared;
  json["timeout_ms"] = participant->timeout ? Json(participant->timeout->count()) : Json();
  json["joined"] = timestamp(participant->joined);
  json["leading_since"] =
      participant->leading_since ? Json(timestamp(*participant->leading_since)) : Json();
  return json;
}

}  // namespace

std::string log_json(std::string_view time, LogLevel level, std::string_view message,
                     const Fields& fields) {
  Json json{{"time", time}, {"level", to_string(level)}, {"message", message}};
  for (const auto& [name, value] : fields) {
    json[std::string(name)] = std::visit([](const auto& held) { return Json(held); }, value);
  }
  return dump(json);
}

std::string status_json(std::string_view path, const Status& status) {
  Json standbys = Json::array();
  for (const auto& standby : status.standbys) standbys.push_back(describe(standby));
  return dump({{"path", path},
               {"leader", describe(status.leader)},
               {"standbys", standbys},
               {"warnings", status.warnings}});
}

std::string leader_json(const Participant& leader) { return dump({{"leader", describe(leader)}}); }

std::string view_json(std::string_view time, const LeaderView& view) {
  return dump({{"time", time}, {"known", view.known}, {"leader", describe(view.leader)}});
}

std::string members_json(const Members& members) {
  Json list = Json::array();
  for (const auto& [id, data] : members) {
    Json member;
    put_bytes(member, "id", id);
    put_bytes(member, "data", data);
    list.push_back(member);
  }
  return dump({{"members", list}});
}

}  // namespace hustings::cli
