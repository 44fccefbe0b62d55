#include "text/path.hpp"

#include <fmt/format.h>
#include <hustings/error.hpp>

#include <algorithm>

#include "text/unicode.hpp"

namespace hustings::text {
namespace {

// The server tests UTF-16 units, so everything beyond the basic plane is out as well.
bool forbidden(char32_t point) {
  return point < 0x20 || (point >= 0x7f && point <= 0x9f) || (point >= 0xd800 && point <= 0xf8ff) ||
         point >= 0xfff0;
}

std::string flaw_in(std::string_view path) {
  if (path.empty()) return "it is empty";
  if (path.size() > max_path_size) return fmt::format("it is longer than {} bytes", max_path_size);
  if (path.front() != '/') return "it must start with a slash, as in " + quote(child_of("", path));
  if (std::ranges::count(path, '/') > max_path_depth) {
    return fmt::format("it is deeper than {} levels", max_path_depth);
  }
  if (path.find("//") != std::string_view::npos) return "it has an empty name between two slashes";
  if (path.size() > 1 && path.back() == '/') {
    return "it must not end with a slash; use " + quote(parent_of(path));
  }
  const std::string closed = child_of(path, "");
  if (closed.find("/./") != std::string::npos || closed.find("/../") != std::string::npos) {
    return R"(ZooKeeper has no "." or "..")";
  }
  const auto points = code_points(path);
  if (!points) return "it is not UTF-8";
  for (const char32_t point : *points) {
    if (forbidden(point)) {
      return fmt::format("ZooKeeper forbids the character U+{:04X}", static_cast<unsigned>(point));
    }
  }
  return {};
}

}  // namespace

void check_path(std::string_view path, std::string_view what) {
  if (const std::string flaw = flaw_in(path); !flaw.empty()) {
    throw Error(Errc::invalid_argument, fmt::format("bad {} {}: {}", what, quote(path), flaw));
  }
}

std::vector<std::string_view> ancestors_of(std::string_view path) {
  std::vector<std::string_view> ancestors;
  for (auto end = path.find('/', 1); end != std::string_view::npos; end = path.find('/', end + 1)) {
    ancestors.push_back(path.substr(0, end));
  }
  return ancestors;
}

}  // namespace hustings::text
