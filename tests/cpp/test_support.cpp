#include <atomic>
#include <catch2/catch.hpp>
#include <set>
#include <stdexcept>

#include "support/random.h"
#include "support/workers.h"

using namespace bayesgpu;

TEST_CASE("Philox gives its authors' known answers") {
  using Words = std::array<uint32_t, 4>;
  CHECK(philox({0, 0, 0, 0}, {0, 0}) == Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  CHECK(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, {0xa4093822, 0x299f31d0}) ==
        Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
}

TEST_CASE("each part of the counter gives a different number") {
  const std::set<double> numbers{Random{1, 1, 1}.uniform(Purpose::kJoin, 1),
                                 Random{2, 1, 1}.uniform(Purpose::kJoin, 1),
                                 Random{1, 2, 1}.uniform(Purpose::kJoin, 1),
                                 Random{1, 1, 2}.uniform(Purpose::kJoin, 1),
                                 Random{1, 1, 1}.uniform(Purpose::kMomentum, 1),
                                 Random{1, 1, 1}.uniform(Purpose::kJoin, 2),
                                 Random{1, 1, 1}.uniform(Purpose::kJoin, (uint64_t{1} << 32) + 1)};
  CHECK(numbers.size() == 7);
}

TEST_CASE("normal numbers have the normal's moments") {
  constexpr size_t kCount = 200000;
  std::array<double, 3> sums{};
  for (const double z : Random{1}.normals(Purpose::kMomentum, kCount)) {
    sums[0] += z;
    sums[1] += z * z - 1;
    sums[2] += z * z * z * z - 3;
  }
  CHECK(std::abs(sums[0]) / std::sqrt(kCount * 1.0) < 4);
  CHECK(std::abs(sums[1]) / std::sqrt(kCount * 2.0) < 4);
  CHECK(std::abs(sums[2]) / std::sqrt(kCount * 96.0) < 4);
}

TEST_CASE("workers run each task once, job after job") {
  Workers workers(GENERATE(size_t{1}, size_t{2}, size_t{7}));
  for (size_t count = 0; count < 200; ++count) {
    std::vector<int> runs(count);
    std::vector<size_t> by_worker(workers.size());
    workers.for_each(count, [&](size_t task, size_t worker) {
      ++runs[task];
      ++by_worker.at(worker);
    });
    REQUIRE(runs == std::vector<int>(count, 1));
  }
}

TEST_CASE("a task's exception reaches the caller, and the workers carry on afterwards") {
  Workers workers(3);
  const auto failing = [](size_t task, size_t) {
    if (task == 50) throw std::range_error("task");
  };
  CHECK_THROWS_AS(workers.for_each(100, failing), std::range_error);
  std::atomic<int> runs{0};
  workers.for_each(100, [&](size_t, size_t) { ++runs; });
  CHECK(runs == 100);
}

TEST_CASE("an interrupt is polled on the caller's thread, and stops the job early") {
  std::thread::id polled_on;
  Workers workers(2, [&] {
    polled_on = std::this_thread::get_id();
    throw std::range_error("interrupt");
  });
  std::atomic<int> runs{0};
  const auto slow = [&](size_t, size_t) {
    ++runs;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  };
  CHECK_THROWS_AS(workers.for_each(100000, slow), std::range_error);
  CHECK(runs < 100000);
  CHECK(polled_on == std::this_thread::get_id());
}
