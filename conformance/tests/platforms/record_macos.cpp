// Print, as JSON, what LLVM's C++ library makes of the draws that xgboost asks for.
// `tox -e macos` builds this against libc++.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

static_assert(_LIBCPP_VERSION > 0);

template <typename Next>
void print_list(const char* name, int count, Next next) {
  std::printf("\"%s\": [", name);
  for (int i = 0; i < count; ++i) std::printf(i ? ", %d" : "%d", static_cast<int>(next(i)));
  std::printf("],\n");
}

int main() {
  std::printf("{\n");
  std::vector<unsigned> columns(70);
  std::iota(columns.begin(), columns.end(), 0);
  std::mt19937 shuffler(7), master(7);
  std::shuffle(columns.begin(), columns.end(), shuffler);
  print_list("shuffled", 70, [&](int i) { return columns[i]; });

  std::minstd_rand pairs(7);
  print_list("partners", 70, [&](int i) {
    return std::uniform_int_distribution<std::size_t>(0, i % 35 * (i % 35))(pairs);
  });

  // Of 100,000 rows, how many are kept in each ten thousand.
  std::linear_congruential_engine<std::uint64_t, 16807, 0, 1ULL << 63> coins(7);
  auto count_kept = [](auto& generator) {
    int kept = 0;
    for (int row = 0; row < 10000; ++row) kept += std::bernoulli_distribution(0.75)(generator);
    return kept;
  };
  print_list("kept", 10, [&](int) { return count_kept(coins); });
  print_list("kept by exact", 10, [&](int) { return count_kept(master); });

  std::printf("\"fabs is float32\": %s\n}\n", sizeof(fabs(1.0f)) == 4 ? "true" : "false");
}
