// Rows that are shared among devices and the host.
#include "fixtures.h"
#include "likelihood/background.h"
#include "likelihood/sum.h"
#include "opencl/capacity.h"
#include "placement/split.h"
#include "support/errors.h"

using namespace bayesgpu;
using namespace bayesgpu::testing;

namespace {

using Counts = std::vector<size_t>;

opencl::Target card(size_t units, size_t memory) {
  opencl::Target target;
  target.device.type = opencl::DeviceType::kGpu;
  target.device.compute_units = units;
  target.device.memory = memory;
  return target;
}

// Its answer is 1, once `work` has returned.
class Scripted : public Likelihood {
 public:
  explicit Scripted(std::function<void()> work) : work_(std::move(work)) {}
  Shape shape() const override { return {1}; }
  double resolution() const override { return kDoubleResolution; }
  void submit(const Evaluation& /*evaluation*/) override {}
  void await(Evaluation& evaluation) override {
    work_();
    evaluation.values[0] += 1;
  }

 private:
  std::function<void()> work_;
};

using Script = std::function<void(Workers&)>;

LikelihoodSum in_background(const std::vector<Script>& scripts, Workers& workers) {
  std::vector<std::unique_ptr<Likelihood>> parts;
  parts.reserve(scripts.size());
  for (const Script& script : scripts) {
    const auto make = [&](Workers& own) {
      return std::make_unique<Scripted>([script, &own] { script(own); });
    };
    parts.push_back(std::make_unique<Background>(make, workers));
  }
  return LikelihoodSum(std::move(parts));
}

// False if that took ten seconds.
bool wait_for(const std::function<bool()>& done) {
  for (int i = 0; i < 10000 && !done(); ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return done();
}

}  // namespace

TEST_CASE("rows are shared by speed or as asked, and overflow to where there is room") {
  const Problem problem(1000, 8);  // 80 bytes a row, which take 100 of a device's memory
  const Data data = problem.data();
  const size_t ample = 1000000;
  CHECK(share_rows(data, {card(10, ample), card(30, ample)}, {}) == Counts{250, 750});
  CHECK(share_rows(data, {card(10, ample), card(30, ample)}, {997, 3}) == Counts{997, 3});
  CHECK(share_rows(data, {card(10, ample), card(30, 20000)}, {}) == Counts{800, 200});
  CHECK(share_rows(data, {card(10, 50000), card(30, 20000)}, {}) == Counts{500, 200});
  CHECK(share_rows(data, {card(10, ample), card(30, 20000)}, {0, 1}) == Counts{0, 200});
  CHECK(share_rows(data, {card(10, 10)}, {}) == Counts{0});
  opencl::Target cores = card(16, ample);
  cores.device.type = opencl::DeviceType::kCpu;
  CHECK(share_rows(data, {card(90, 20000), cores}, {})[1] < 100);
  CHECK(share_rows(data, {card(90, 20000), cores}, {9, 1}) == Counts{200, 800});
}

TEST_CASE("no device gets more rows than it holds, and the host only what none does") {
  Problem problem(500, 30);
  if (GENERATE(false, true)) problem.make_sparse(0.5);
  const Data data = problem.data();
  for (uint32_t trial = 0; trial < 200; ++trial) {
    const auto uniform = [&](size_t i) { return Random{trial}.uniform(Purpose::kPilot, i); };
    std::vector<opencl::Target> targets;
    Vector shares;
    for (size_t d = 0; d <= trial % 4; ++d) {
      targets.push_back(card(1, static_cast<size_t>(1e5 * uniform(2 * d))));
      shares.push_back(uniform(2 * d + 1));
    }
    const Counts rows = share_rows(data, targets, shares);
    const size_t placed = std::accumulate(rows.begin(), rows.end(), size_t{0});
    REQUIRE(placed <= data.rows);
    for (size_t d = 0, first = 0; d < rows.size(); first += rows[d++]) {
      const size_t room = opencl::rows_that_fit(data.slice(first, data.rows), targets[d]);
      CHECK(rows[d] <= room);
      if (placed < data.rows && !data.sparse) CHECK(rows[d] == room);
    }
  }
}

TEST_CASE("a device and the host together give the likelihood of all the rows", "[opencl]") {
  Problem problem(151, 11, true);
  problem.with_offset();
  if (GENERATE(false, true)) problem.make_sparse(0.5);
  Workers workers(2);
  Timeline timeline(true);
  for (const size_t rows : Counts{1, 90, 150}) {
    const auto likelihood = load_rows(problem.data(), {{test_target(), rows}}, workers, timeline);
    check_against_oracle(*likelihood, problem, 5, 1e-12);
  }
}

TEST_CASE("parts in the background are at work at the same time") {
  std::atomic<int> started{0};
  const Script meet = [&](Workers&) {
    ++started;
    if (!wait_for([&] { return started == 3; })) throw DeviceError("the others never began");
  };
  Workers workers(1);
  LikelihoodSum sum = in_background({meet, meet, meet}, workers);
  CHECK(answer(sum, {Want::kValue, 1, 1}).values == Vector{3});
}

TEST_CASE("a quick part in the background still polls, and keeps no threads") {
  int polls = 0;
  size_t threads = 0;
  Workers workers(8, [&] { ++polls; });
  LikelihoodSum sum = in_background({[&](Workers& own) { threads = own.size(); }}, workers);
  answer(sum, {Want::kValue, 1, 1});
  CHECK(polls > 0);
  CHECK(threads == 1);
}

TEST_CASE("one part's fault or an interrupt stops the others, whose threads never poll") {
  const std::thread::id home = std::this_thread::get_id();
  std::atomic<bool> strayed{false};
  std::atomic<bool> outlasted{false};
  Workers workers(1, [&] {
    if (std::this_thread::get_id() != home) strayed = true;
    throw std::range_error("interrupted");
  });
  const Script endless = [&](Workers& own) {
    outlasted = !wait_for([&] { return own.check_interrupt(), false; });
  };
  const Script failing = [](Workers&) { throw DeviceError("lost"); };
  {
    LikelihoodSum sum = in_background({endless}, workers);
    CHECK_THROWS_AS(answer(sum, {Want::kValue, 1, 1}), std::range_error);
    Workers patient(1);
    LikelihoodSum broken = in_background({failing, endless}, patient);
    CHECK_THROWS_AS(answer(broken, {Want::kValue, 1, 1}), DeviceError);
  }
  CHECK_FALSE(strayed);
  CHECK_FALSE(outlasted);
}

// The view's pointers stand 2^32 rows before its rows, where 32 bits would lose them.
TEST_CASE("rows past 2^32 are found by both back ends", "[opencl][slow]") {
  const Problem problem(151, 11, true);
  Data far = problem.data();
  far.first = (size_t{1} << 32) + 5;
  const auto moved = [&](const double* values) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<const double*>(reinterpret_cast<uintptr_t>(values) - 8 * far.first);
  };
  for (Predictor& predictor : far.predictors) predictor.values = moved(predictor.values);
  far.response = moved(far.response);
  far.weights = moved(far.weights);
  Workers workers(2);
  Timeline timeline;
  check_against_oracle(*load_rows(far, {{test_target(), 70}}, workers, timeline), problem, 5,
                       1e-12);
}
