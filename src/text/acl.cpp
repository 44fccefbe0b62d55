#include "text/acl.hpp"

#include <hustings/text.hpp>

#include "text/scan.hpp"

namespace hustings {

void text::check_acl(const Acl& acl) {
  if (acl.scheme.empty() || acl.permissions.empty() ||
      acl.permissions.find_first_not_of("cdrwa") != std::string::npos) {
    throw Error(
        Errc::invalid_argument,
        "bad ACL: use scheme:id:permissions with permissions from the letters cdrwa, such as "
        "sasl:billing:cdrwa, auth::cdrwa or world:anyone:r");
  }
}

Acl parse_acl(std::string_view text) {
  text = text::trim(text);
  const auto first = text.find(':');
  const auto last = text.rfind(':');
  Acl acl;
  if (first != last) {
    acl = {std::string(text.substr(0, first)),
           std::string(text.substr(first + 1, last - first - 1)),
           std::string(text.substr(last + 1))};
  }
  text::check_acl(acl);
  return acl;
}

}  // namespace hustings
