#include "support/server.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>

namespace hustings::test {

testkit::EnsembleOptions quick_expiry() {
  return {.tick_time = std::chrono::milliseconds(250),
          .sync_limit = 40,
          .config = {"maxSessionTimeout=60000"}};
}

testkit::EnsembleOptions endless_sessions() {
  return {.config = {"minSessionTimeout=120000", "maxSessionTimeout=120000"}};
}

testkit::Ensemble& shared_server() {
  static testkit::Ensemble server(quick_expiry());
  return server;
}

testkit::Admin& shared_admin() {
  static testkit::Admin admin(shared_server().address());
  return admin;
}

std::string unique_path() {
  static std::atomic<int> count = 0;
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  std::string name = std::string(test.test_suite_name()) + "." + test.name();
  std::ranges::replace(name, '/', '.');
  return "/" + name + "-" + std::to_string(++count) + "/node";
}

std::vector<std::string> queue_of(testkit::Admin& admin, const std::string& path) {
  const std::string prefix = path + "/";
  std::vector<std::string> ids;
  for (const std::string& name : admin.children(path)) {
    const auto node = admin.get(prefix + name);
    if (node && node->ephemeral_owner != 0) ids.push_back(node->data);
  }
  return ids;
}

std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

}  // namespace hustings::test
