// Tests tagged [kernels] are small enough to run under Oclgrind too.
#include <filesystem>
#include <fstream>
#include <set>

#include "fixtures.h"
#include "opencl/plan.h"
#include "opencl/programs.h"
#include "placement/local_rows.h"
#include "placement/verify.h"
#include "run/fit.h"

using namespace bayesgpu;
using namespace bayesgpu::testing;
using Catch::Contains;

namespace {

void check_device(const Problem& problem, const opencl::Target& target, size_t points) {
  Workers workers(2);
  Timeline timeline;
  const auto likelihood = opencl::make_likelihood(problem.data(), target, workers, timeline);
  check_against_oracle(*likelihood, problem, points, target.single ? 5e-6 : 1e-12);
}

// A copy of the kernels in which one file ends with `extra`.
class AlteredKernels {
 public:
  AlteredKernels(const std::string& file, const std::string& extra) {
    for (const char* part : {"families", "series"})
      std::filesystem::create_directories(folder_ / part);
    for (const auto& entry : std::filesystem::recursive_directory_iterator("inst/kernels")) {
      if (entry.is_directory()) continue;
      std::ofstream(folder_ / entry.path().lexically_relative("inst/kernels"))
          << std::ifstream(entry.path()).rdbuf();
    }
    std::ofstream(folder_ / file, std::ios::app) << extra << '\n';
  }

  opencl::Target target() const {
    opencl::Target result = test_target();
    result.kernel_folder = folder_.string();
    return result;
  }

 private:
  std::filesystem::path folder_ = ".build/altered kernels";
};

void fit_once(const Problem& problem, const opencl::Target& target, Workers& workers) {
  FitSettings settings;
  settings.algorithm = "nuts";
  settings.iter_sampling = 20;
  settings.split = {{target, problem.data().rows}};
  const size_t columns = problem.data().columns();
  Vector draws(80 * (columns + 1));
  Vector sampler(80 * kSamplerVariables.size());
  Timeline timeline;
  RunState run_state(settings, columns, {draws.data(), sampler.data()});
  LocalRows rows(problem.data(), workers);
  fit(rows, normal_model(problem.data()), {Vector(columns)}, settings, run_state,
      {workers, timeline, nullptr});
}

}  // namespace

TEST_CASE("the kernels are right with groups of 64 and 256 in 32 KiB", "[opencl][kernels]") {
  const auto [group, predictors, weighted, single] =
      GENERATE(table<size_t, size_t, bool, bool>({{256, 20, false, false},
                                                  {256, 0, true, true},
                                                  {64, 3, true, false},
                                                  {64, 40, false, true},
                                                  {64, 140, false, false}}));
  CAPTURE(group, predictors, weighted, single);
  opencl::Target target = test_target(single);
  target.device.max_group = group;
  target.device.local_memory = 32768;
  const Problem problem(predictors > 100 ? 37 : 301, predictors, weighted);
  check_device(problem, target, 5);

  const opencl::Plan plan = opencl::make_plan(problem.data(), target.device, single);
  CHECK(plan.group == group);
  cl::Program program =
      opencl::program_for(target.device, opencl::read_source("inst/kernels", plan.source_files()),
                          plan.build_options())
          .program;
  std::vector<cl::Kernel> kernels;
  program.createKernels(&kernels);
  for (const cl::Kernel& kernel : kernels) {
    CHECK(kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(opencl::find_device(target.device)) <=
          32768);
  }
}

TEST_CASE("the kernels are right for levels, offsets and sparse rows", "[opencl][kernels]") {
  const auto [levels, ordinal, sparse, single] =
      GENERATE(table<size_t, bool, bool, bool>({{5, true, false, false},
                                                {4, false, false, true},
                                                {3, false, true, false},
                                                {0, false, true, true}}));
  CAPTURE(levels, ordinal, sparse, single);
  opencl::Target target = test_target(single);
  target.device.max_group = 64;
  Problem problem(151, 11, sparse);
  if (levels > 0) problem.with_levels(levels, ordinal);
  if (problem.family.predictors == 1) problem.with_offset();
  if (sparse) problem.make_sparse(0.5);
  check_device(problem, target, 5);
}

TEST_CASE("sparse rows are right in long columns, in slices and at many points", "[opencl][slow]") {
  Problem problem(9000, 70);
  problem.make_sparse(1);
  opencl::Target target = test_target();
  const bool split = GENERATE(false, true);
  if (split) target.device.max_allocation = 300000;
  const opencl::Plan plan = opencl::make_plan(problem.data(), target.device, false);
  CHECK((plan.rows_in_slice(problem.data(), 0) < 4000) == split);
  check_device(problem, target, split ? 70 : 3);
}

TEST_CASE("two programs serve every dense width, with any weights and offsets", "[opencl]") {
  opencl::DeviceInfo device = test_target().device;
  device.max_group = GENERATE(size_t{64}, size_t{256});
  const Problem problem(1, 0);
  std::set<std::string> programs;
  for (Data data = problem.data(); data.columns() <= 2001; data.predictors.emplace_back()) {
    for (const size_t extras : {0U, 1U, 2U, 3U}) {
      data.weights = extras % 2 == 1 ? data.response : nullptr;
      data.offset = extras / 2 == 1 ? data.response : nullptr;
      programs.insert(opencl::make_plan(data, device, false).build_options());
    }
  }
  CHECK(programs.size() == 2);
}

TEST_CASE("the kernels are right on both sides of each change of tiling", "[opencl]") {
  const size_t columns = GENERATE(24U, 25U, 32U, 33U, 64U, 65U, 129U, 257U, 513U, 1025U);
  CAPTURE(columns);
  Problem problem(70, columns - 1, columns % 3 == 0);
  if (columns % 2 == 1) problem.with_offset();
  check_device(problem, test_target(), 5);
}

TEST_CASE("a program is tested until it passes, and then not for other shapes", "[opencl]") {
  const AlteredKernels kernels("total.cl", "// Another program, which nothing has tested.");
  const auto test = [&](const Problem& problem, const std::function<void()>& body) {
    opencl::test_program_once(problem.data(), kernels.target(), body);
  };
  CHECK_THROWS(test(Problem(10, 2), [] { throw std::range_error("wrong"); }));
  int runs = 0;
  test(Problem(10, 2), [&] { ++runs; });
  test(Problem(99, 17, true), [&] { ++runs; });
  CHECK(runs == 1);
}

TEST_CASE("thresholds alone need no column", "[opencl]") {
  Problem problem(700, 0);
  check_device(problem.with_levels(4, true), test_target(), 2);
}

TEST_CASE("the kernels are right for one row, many rows and many points", "[opencl][slow]") {
  const auto [rows, points] = GENERATE(table<size_t, size_t>({{1, 1}, {60001, 4}, {130, 131}}));
  CAPTURE(rows, points);
  check_device(Problem(rows, 20), test_target(), points);
}

TEST_CASE("the kernels are right for more columns than a group has registers", "[opencl][slow]") {
  opencl::Target target = test_target();
  target.device.max_group = GENERATE(size_t{64}, size_t{256});
  check_device(Problem(9, 2100), target, 2);
}

TEST_CASE("rows past the largest allocation or the launch budget go into slices",
          "[opencl][slow]") {
  const Problem problem(60000, 20);
  opencl::Target target = test_target();
  if (GENERATE(true, false)) {
    target.device.max_allocation = 3000000;
  } else {
    target.device.compute_units = 1;
    target.device.clock_mhz = 1;
    target.device.type = opencl::DeviceType::kCpu;
  }
  CHECK(opencl::make_plan(problem.data(), target.device, false).slice_rows < problem.y.size() / 2);
  check_device(problem, target, 9);
}

TEST_CASE("a device's answer at a point does not depend on the other points", "[opencl]") {
  const Problem problem(3000, 20);
  Workers workers(1);
  Timeline timeline;
  const auto likelihood = opencl::make_likelihood(problem.data(), test_target(), workers, timeline);
  const Evaluation alone = answer(*likelihood, problem.question(Want::kGradient, 1));
  Evaluation crowd = problem.question(Want::kGradient, 9);
  std::copy_n(alone.points.column(0), 21, crowd.points.column(6));
  crowd.points(0, 7) = std::nan("");
  likelihood->evaluate(crowd);
  CHECK(crowd.values[6] == alone.values[0]);
  CHECK(
      std::equal(crowd.gradients.column(6), crowd.gradients.column(7), alone.gradients.column(0)));
  CHECK(std::isnan(crowd.values[7]));
}

TEST_CASE("single precision keeps a long sum's noise far below the limit", "[opencl][slow]") {
  const Problem problem(400000, 20);
  Workers workers(2);
  Timeline timeline;
  const auto likelihood =
      opencl::make_likelihood(problem.data(), test_target(true), workers, timeline);
  // The sum is near 277,000, where floats are 0.03 apart.
  LocalRows rows(problem.data(), workers);
  const double noise =
      rounding_noise(*likelihood, rows, {Want::kValue, normal_matrix(21, 8, 1, 0.003)});
  CHECK(noise > 0);
  CHECK(noise < kMaxRoundingNoise / 4);
}

TEST_CASE("a kernel that silently does nothing is caught before it samples", "[opencl]") {
  const AlteredKernels kernels("families/binomial.cl",
                               "#define binomial_logit(row) make_terms(0, 0, 0)");
  Workers workers(1);
  CHECK_THROWS_WITH(self_test(Problem(100, 2).data(), kernels.target(), workers),
                    Contains("failed its self-test"));
}

TEST_CASE("a kernel that does not build gives the compiler's log", "[opencl]") {
  const AlteredKernels kernels("total.cl", "no_such_type broken;");
  Workers workers(1);
  CHECK_THROWS_WITH(fit_once(Problem(100, 2), kernels.target(), workers),
                    Contains("CL_BUILD_PROGRAM_FAILURE") && Contains("no_such_type"));
}

TEST_CASE("programs are built once, and an interrupted fit frees the device", "[opencl]") {
  const Problem problem(300, 20);
  const opencl::Target target = test_target();
  const auto plan = opencl::make_plan(problem.data(), target.device, false);
  const std::string source = opencl::read_source(target.kernel_folder, plan.source_files());
  const cl::Program program =
      opencl::program_for(target.device, source, plan.build_options()).program;
  CHECK(program() == opencl::program_for(target.device, source, plan.build_options()).program());

  // Each buffer, queue and event holds a reference to the context.
  const cl::Context context = program.getInfo<CL_PROGRAM_CONTEXT>();
  const auto references = [&] { return context.getInfo<CL_CONTEXT_REFERENCE_COUNT>(); };
  const auto settles_at = [&](cl_uint wanted) {
    for (int i = 0; i < 500 && references() > wanted; ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return references() <= wanted;
  };
  // The context keeps the pinned memory of its first fit.
  Workers alone(1);
  fit_once(problem, target, alone);
  const cl_uint idle = references();
  for (const int polls : {1, 3, 8, 20, 200}) {
    int remaining = polls;
    Workers workers(2, [&] {
      if (--remaining == 0) throw std::range_error("interrupt");
    });
    CHECK_THROWS_AS(fit_once(problem, target, workers), std::range_error);
    CHECK(settles_at(idle));
  }
}

TEST_CASE("a device that cannot do the job is refused with the reason", "[opencl]") {
  const Problem problem(10000, 20);
  opencl::DeviceInfo device = test_target().device;
  device.has_double = false;
  CHECK_THROWS_WITH(opencl::make_plan(problem.data(), device, false), Contains("no double"));
  device.max_group = 16;
  CHECK_THROWS_WITH(opencl::make_plan(problem.data(), device, true), Contains("work-groups"));
}

TEST_CASE("errors are reported by name") {
  CHECK_THAT(opencl::describe(cl::Error(CL_OUT_OF_RESOURCES, "clFinish")),
             Contains("clFinish failed with CL_OUT_OF_RESOURCES (-5)"));
  CHECK_THAT(opencl::describe(cl::Error(-9999, "clFinish")), Contains("-9999"));
}

TEST_CASE("compute cards count as fast at doubles, and consumer cards do not") {
  const auto [name, capability, fast] =
      GENERATE(table<const char*, size_t, bool>({{"NVIDIA H100 80GB HBM3", 90, true},
                                                 {"NVIDIA H200", 90, true},
                                                 {"NVIDIA H20", 90, false},
                                                 {"Tesla K80", 37, true},
                                                 {"Tesla K40c", 35, true},
                                                 {"GeForce GTX 780", 35, false},
                                                 {"NVIDIA GeForce RTX 4090", 89, false},
                                                 {"Tesla T4", 75, false},
                                                 {"gfx90a:sramecc+:xnack-", 0, true},
                                                 {"gfx1030", 0, false},
                                                 {"Intel(R) UHD Graphics 630", 0, false}}));
  opencl::DeviceInfo device;
  device.name = name;
  device.nvidia_capability = capability;
  device.type = opencl::DeviceType::kGpu;
  device.has_double = true;
  CAPTURE(name);
  CHECK(opencl::has_fast_double(device) == fast);
  device.has_double = false;
  CHECK_FALSE(opencl::has_fast_double(device));
}
