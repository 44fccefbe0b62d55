// The names of the public enumerators.
#include <hustings/error.hpp>
#include <hustings/lease.hpp>
#include <hustings/line.hpp>
#include <hustings/options.hpp>

#include <array>

namespace hustings {
namespace {

/// `last` ties the list's length to the enumeration.
template <auto last, class... Names>
std::string_view name_of(decltype(last) value, Names... names) {
  static_assert(sizeof...(names) == static_cast<std::size_t>(last) + 1);
  const auto index = static_cast<std::size_t>(value);
  return index < sizeof...(names) ? std::array{names...}[index] : "unknown";
}

class Category : public std::error_category {
 public:
  const char* name() const noexcept override { return "hustings"; }
  std::string message(int code) const override {
    return std::string(name_of<Errc::system>(
        static_cast<Errc>(code), "ok", "invalid_argument", "misuse", "timed_out", "cancelled",
        "closed", "unreachable", "tls", "authentication", "denied", "layout_conflict",
        "tokens_fell", "unknown_outcome", "lease_lost", "no_node", "node_exists", "bad_version",
        "not_empty", "no_leader", "refused", "callback", "server", "system"));
  }
};

}  // namespace

const std::error_category& error_category() noexcept {
  static const Category category;
  return category;
}

std::string_view to_string(Reason reason) noexcept {
  return name_of<Reason::closed>(reason, "stopped", "resigned", "stepped_down", "max_term",
                                 "unhealthy", "promotion_failed", "lease_expired",
                                 "session_expired", "evicted", "node_deleted", "layout_conflict",
                                 "failed", "closed");
}

std::string_view to_string(State state) noexcept {
  return name_of<State::closed>(state, "connecting", "connected", "suspended", "expired", "closed");
}

std::string_view to_string(LogLevel level) noexcept {
  return name_of<LogLevel::error>(level, "debug", "info", "warning", "error");
}

std::string_view to_string(Layout layout) noexcept {
  return name_of<Layout::read_write>(layout, "latch", "selector", "kazoo", "race", "read_write");
}

}  // namespace hustings
