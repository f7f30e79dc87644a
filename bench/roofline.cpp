// The kernels' times beside the least that memory and arithmetic allow. bench/roofline.sh runs it.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <iostream>
#include <thread>

#include "opencl/api.h"
#include "opencl/opencl_likelihood.h"
#include "support/random.h"

namespace {

using bayesgpu::Evaluation;
using bayesgpu::Vector;
using bayesgpu::Want;

constexpr const char* kFloors = R"(
  #pragma OPENCL EXTENSION cl_khr_fp64 : enable
  kernel void read_all(global const double2* x, long count, global double* out) {
    double2 sum = 0;
    for (long i = get_global_id(0); i < count; i += get_global_size(0)) sum += x[i];
    if (sum.x + sum.y == 12345.678) *out = sum.x;
  }
  kernel void multiply_add(global const double2* x, long count, global double* out) {
    double8 sum = (double8)(0, 1, 2, 3, 4, 5, 6, 7) + get_global_id(0);
    const double2 by = x[0];
    for (int i = 0; i < count; ++i) sum = fma(sum, (double8)(by.x), (double8)(by.y));
    if (dot(sum.lo, sum.hi) == 12345.678) *out = sum.s0;
  })";

// The median, over a quarter of a second and at least five runs.
template <class Action>
double microseconds(Action action) {
  action();
  Vector times;
  while (times.size() < 5 || std::accumulate(times.begin(), times.end(), 0.0) < 250000) {
    const auto start = std::chrono::steady_clock::now();
    action();
    times.push_back(
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
            .count());
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

// Each time is a launch and a blocking read, as a pass is.
class Floors {
 public:
  explicit Floors(const bayesgpu::opencl::DeviceInfo& info)
      : context_(bayesgpu::opencl::find_device(info)),
        queue_(context_),
        program_(context_, kFloors, true),
        items_(info.compute_units * 8 * 256) {}

  double reading(size_t values) { return time("read_all", values, values / 2); }

  double per_multiply_add() {
    constexpr size_t kSteps = 20000;
    return time("multiply_add", 2, kSteps) / static_cast<double>(8 * kSteps * items_);
  }

 private:
  double time(const char* name, size_t values, size_t count) {
    const cl::Buffer x(context_, CL_MEM_READ_WRITE, 8 * values);
    const cl::Buffer out(context_, CL_MEM_READ_WRITE, 8);
    queue_.enqueueFillBuffer(x, 0.7321, 0, 8 * values);
    cl::Kernel kernel(program_, name);
    kernel.setArg(0, x);
    kernel.setArg(1, static_cast<cl_long>(count));
    kernel.setArg(2, out);
    double answer = 0;
    return microseconds([&] {
      queue_.enqueueNDRangeKernel(kernel, cl::NullRange, items_, 256);
      queue_.enqueueReadBuffer(out, CL_TRUE, 0, 8, &answer);
    });
  }

  cl::Context context_;
  cl::CommandQueue queue_;
  cl::Program program_;
  size_t items_;
};

void measure(size_t rows, size_t predictors, const bayesgpu::opencl::Target& target,
             Floors& floors) {
  // Each column is the last one, moved by a row.
  Vector x(rows + predictors);
  bayesgpu::Random{}.fill_normals(bayesgpu::Purpose::kPilot, 0, x.data(), x.size());
  Vector y(rows);
  for (size_t i = 0; i < rows; ++i) y[i] = x[rows - 1 - i] > 0 ? 1 : 0;
  bayesgpu::Data data;
  data.family = {"binomial", "logit"};
  data.rows = rows;
  data.response = y.data();
  for (size_t j = 0; j < predictors; ++j) data.predictors.push_back({&x[j]});
  bayesgpu::Workers workers(std::thread::hardware_concurrency());
  bayesgpu::Timeline timeline;
  const auto likelihood = bayesgpu::opencl::make_likelihood(data, target, workers, timeline);

  const auto time = [&](Want want, size_t count) {
    Evaluation question(want, data.columns(), count);
    for (size_t i = 0; i < question.points.values().size(); ++i) {
      question.points.column(0)[i] = x[i % rows] / std::sqrt(static_cast<double>(predictors));
    }
    return microseconds([&] { likelihood->evaluate(question); });
  };
  const double reading = floors.reading(rows * predictors);
  const double product = floors.per_multiply_add() * static_cast<double>(rows * data.columns());
  std::printf("%9zu %5zu | %7.0f %7.1f |", rows, predictors, reading, product);
  for (const size_t chains : {1U, 4U, 16U, 64U})
    std::printf(" %7.0f", time(Want::kGradient, chains));
  std::printf(" | %7.2f | %9.0f | %9.0f\n", time(Want::kGradient, 4) / reading,
              time(Want::kValue, 4096), time(Want::kCurvature, 1));
  static_cast<void>(std::fflush(stdout));
}

}  // namespace

int main(int count, char** arguments) try {
  const auto devices = bayesgpu::opencl::list_devices().devices;
  const auto gpu = std::find_if(devices.begin(), devices.end(), [](const auto& device) {
    return device.type == bayesgpu::opencl::DeviceType::kGpu;
  });
  if (gpu == devices.end()) throw bayesgpu::DeviceError("OpenCL lists no GPU");
  std::printf("%s. Logit, double precision, in microseconds.\n", gpu->name.c_str());
  std::printf(
      "     rows     k |  read X  X beta | chain 1       4      16      64 | 4/read "
      " | 4096 vals | curvature\n");
  Floors floors(*gpu);
  const bayesgpu::opencl::Target target{*gpu, false, count > 1 ? arguments[1] : "inst/kernels"};
  measure(250000, 20, target, floors);
  measure(10000000, 20, target, floors);
  measure(10000000, 4, target, floors);
  measure(1000000, 100, target, floors);
  measure(100000, 500, target, floors);
  measure(50000, 2000, target, floors);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
