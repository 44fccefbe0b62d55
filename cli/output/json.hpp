// Everything that the command prints as JSON. Each result is one line.
#pragma once

#include <hustings/group.hpp>
#include <hustings/line.hpp>
#include <hustings/observer.hpp>

#include <string>
#include <string_view>

#include "output/log.hpp"

namespace hustings::cli {

std::string log_json(std::string_view time, LogLevel level, std::string_view message,
                     const Fields& fields);
std::string status_json(std::string_view path, const Status& status);
std::string leader_json(const Participant& leader);
std::string view_json(std::string_view time, const LeaderView& view);
std::string members_json(const Members& members);

}  // namespace hustings::cli
