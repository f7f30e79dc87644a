#include "opencl/programs.h"

#include <algorithm>
#include <fstream>
#include <map>
#include <sstream>
#include <utility>

namespace bayesgpu::opencl {
namespace {

struct Session {
  explicit Session(const cl::Device& chosen) : device(chosen), context(chosen) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  cl::Device device;
  cl::Context context;
  std::map<std::string, cl::Program> programs;
};

Session& session_for(const DeviceInfo& info) {
  refuse_if_forked();
  // Never destroyed: at exit, a driver may be unloaded before our destructors would run.
  static auto& sessions = *new std::map<std::pair<size_t, size_t>, Session>;
  const std::pair<size_t, size_t> key(info.platform, info.index);
  if (sessions.count(key) == 0) sessions.try_emplace(key, find_device(info));
  return sessions.at(key);
}

}  // namespace

std::string read_source(const std::string& folder, const Plan& plan) {
  std::ostringstream source;
  for (const std::string& name : plan.source_files()) {
    const std::string path = std::string(folder).append("/").append(name).append(".cl");
    const std::ifstream file(path);
    if (!file) throw DeviceError("the kernel file " + path + " cannot be read");
    source << "#line 1 \"" << name << ".cl\"\n" << file.rdbuf() << '\n';
  }
  return source.str();
}

cl::Program program_for(const DeviceInfo& device, const std::string& source, const Plan& plan) {
  Session& session = session_for(device);
  const std::string options = plan.build_options();
  const std::string key = options + source;
  if (session.programs.count(key) == 0) {
    const cl::Program program(session.context, source);
    try {
      program.build(std::vector<cl::Device>{session.device}, options.c_str());
    } catch (const cl::Error& error) {
      throw DeviceError(describe(error) + "\n" +
                        program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(session.device));
    }
    session.programs[key] = program;
  }
  return session.programs[key];
}

size_t largest_group(cl::Program program, const DeviceInfo& device) {
  std::vector<cl::Kernel> kernels;
  program.createKernels(&kernels);
  size_t largest = device.max_group;
  for (const cl::Kernel& kernel : kernels) {
    largest = std::min(
        largest, kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(session_for(device).device));
  }
  return largest;
}

}  // namespace bayesgpu::opencl
