// Takes the place of every file that calls OpenCL, in a CPU-only build.
#include "opencl/chain_device.h"
#include "opencl/opencl_likelihood.h"
#include "opencl/opencl_pointwise.h"
#include "support/errors.h"

namespace bayesgpu::opencl {

bool is_built() { return false; }

std::string loader_path() { return ""; }

DeviceList list_devices() { return {}; }

void forget_context(size_t /*platform*/, size_t /*index*/) {}

void test_program_once(const Data& /*data*/, const Target& /*target*/,
                       const std::function<void()>& test) {
  test();
}

std::unique_ptr<Likelihood> make_likelihood(const Data& /*data*/, const Target& /*target*/,
                                            Workers& /*workers*/, Timeline& /*timeline*/) {
  throw DeviceError("bayesgpu was built without OpenCL");
}

std::unique_ptr<ChainDevice> open_chains(Likelihood& /*likelihood*/, const Family& /*family*/,
                                         const Target& /*target*/, const ChainTables& /*tables*/) {
  return nullptr;
}

std::unique_ptr<Pointwise> make_pointwise(const Data& /*data*/, const Draws& /*draws*/,
                                          const Target& /*target*/, Workers& /*workers*/) {
  throw DeviceError("bayesgpu was built without OpenCL");
}

}  // namespace bayesgpu::opencl
