// Times is_leader() and Lease::valid() on a real term.
// Usage: hustings_bench_checks SERVER PATH [Google Benchmark's options]
#include <benchmark/benchmark.h>
#include <hustings/hustings.hpp>

namespace {

const hustings::Election* leader = nullptr;

template <typename Check>
void repeat(benchmark::State& state, const Check& check) {
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(check());
  if (!check()) state.SkipWithError("the term ended");
}

void is_leader(benchmark::State& state) {
  repeat(state, [] { return leader->is_leader(); });
}

void valid(benchmark::State& state) {
  repeat(state, [lease = leader->lease()] { return lease.valid(); });
}

BENCHMARK(is_leader)->Threads(1)->Threads(2)->Threads(8);
BENCHMARK(valid)->Threads(1)->Threads(2)->Threads(8);

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (argc != 3) return 2;
  const hustings::Client client({.servers = argv[1]});
  hustings::Election election(client, argv[2]);
  election.start();
  if (!election.wait_for_leadership(std::chrono::seconds(30))) return 1;
  leader = &election;
  benchmark::RunSpecifiedBenchmarks();
}
