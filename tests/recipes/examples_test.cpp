#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "hustings/testkit/process.hpp"
#include "support/server.hpp"

namespace hustings::test {
namespace {

namespace fs = std::filesystem;

/// The text of each file in `directory` with this extension, by its name without it.
std::map<std::string, std::string> read_files(const fs::path& directory,
                                              const std::string& extension) {
  std::map<std::string, std::string> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    const fs::path& file = entry.path();
    if (file.extension() != extension) continue;
    std::ostringstream text;
    text << std::ifstream(file).rdbuf();
    files[file.stem()] = text.str();
  }
  return files;
}

std::map<std::string, std::string> examples() { return read_files(SOURCE_DIR "/examples", ".cpp"); }

/// The fenced blocks of a page that hold a whole program.
std::vector<std::string> programs_in(const std::string& page) {
  std::vector<std::string> programs;
  std::istringstream lines(page);
  std::string block;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("```")) {
      block += line + '\n';
      continue;
    }
    if (block.find("int main(") != std::string::npos) programs.push_back(block);
    block.clear();
  }
  return programs;
}

TEST(Examples, AreTheProgramsThatTheDocsShow) {
  auto pages = read_files(SOURCE_DIR "/docs", ".md");
  pages.merge(read_files(SOURCE_DIR, ".md"));
  const auto sources = examples();
  std::set<std::string> shown;
  for (const auto& [name, page] : pages) {
    for (const std::string& program : programs_in(page)) {
      shown.insert(program);
      EXPECT_TRUE(testing::Value(sources, testing::Contains(testing::Pair(testing::_, program))))
          << name << ".md shows a program that is not in examples/:\n"
          << program;
    }
  }
  for (const auto& [name, source] : sources) {
    EXPECT_TRUE(shown.contains(source)) << "no page shows examples/" << name << ".cpp as it is";
  }
}

TEST(Examples, RunAgainstARealServer) {
  const std::map<std::string, std::string> expected_output{
      {"barriers", "all three are done"},
      {"election", "working with token "},
      {"group", "server-1 is at 10.0.0.5:8080"},
      {"guarded_write", "wrote invoice 1"},
      {"leader", "token "},
      {"locks", "reading the index"},
      {"observer", "no leader"},
      {"race", "master"},
      {"testkit", ""}};
  for (const auto& [name, source] : examples()) {
    SCOPED_TRACE(name);
    ASSERT_TRUE(expected_output.contains(name));
    testkit::Process example({PROGRAM_DIR "/example_" + name, shared_server().address()},
                             {.merge_stderr = true});
    const std::string& expected = expected_output.at(name);
    EXPECT_TRUE(expected.empty() || example.read_until(expected));
    example.close_input();
    EXPECT_EQ(example.wait(), 0);
  }
}

}  // namespace
}  // namespace hustings::test
