#include "session/read_all.hpp"

namespace hustings::core {

void read_all(Session& session, const std::vector<std::string>& paths, const Scope& scope,
              std::function<void(std::vector<wire::Result>&)> done) {
  constexpr std::size_t chunk_size = 256;
  struct Progress {
    std::vector<wire::Result> results;
    std::function<void(std::vector<wire::Result>&)> done;
  };
  const auto progress = std::make_shared<Progress>(Progress{{}, std::move(done)});
  if (paths.empty()) return progress->done(progress->results);

  std::vector<wire::Op> chunk;
  for (const std::string& path : paths) {
    chunk.push_back(wire::get_data(path));
    if (chunk.size() < chunk_size && &path != &paths.back()) continue;
    session.send(wire::multi_read(chunk), Resend::always, scope,
                 [progress, count = chunk.size(), total = paths.size()](wire::Reply& reply) {
                   reply.results.resize(count, {reply.code});
                   for (auto& result : reply.results)
                     progress->results.push_back(std::move(result));
                   if (progress->results.size() == total) progress->done(progress->results);
                 });
    chunk.clear();
  }
}

}  // namespace hustings::core
