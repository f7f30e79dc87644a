#include "opencl/programs.h"

#include <algorithm>
#include <fstream>
#include <map>
#include <sstream>
#include <utility>

namespace bayesgpu::opencl {
namespace {

std::string identity_of(const cl::Device& device) {
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  return platform.getInfo<CL_PLATFORM_VERSION>() + '\n' + device.getInfo<CL_DEVICE_NAME>() + '\n' +
         device.getInfo<CL_DEVICE_VERSION>() + '\n' + device.getInfo<CL_DRIVER_VERSION>() + '\n';
}

struct Session {
  explicit Session(const cl::Device& chosen)
      : device(chosen),
        context(chosen),
        identity(identity_of(chosen)),
        pool(std::make_shared<PinnedPool>(context)) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  cl::Device device;
  cl::Context context;
  std::string identity;
  std::shared_ptr<PinnedPool> pool;
  std::map<std::string, BuiltProgram> programs;
};

// Never destroyed: at exit, a driver may be unloaded before our destructors would run.
auto& all_sessions() {
  static auto& sessions = *new std::map<std::pair<size_t, size_t>, Session>;
  return sessions;
}

Session& session_for(const DeviceInfo& info) {
  refuse_if_forked();
  auto& sessions = all_sessions();
  const std::pair<size_t, size_t> key(info.platform, info.index);
  if (sessions.count(key) == 0) sessions.try_emplace(key, find_device(info));
  return sessions.at(key);
}

cl::Program from_source(const Session& session, const std::string& source,
                        const std::string& options) {
  cl::Program program(session.context, source);
  try {
    program.build(std::vector<cl::Device>{session.device}, options.c_str());
  } catch (const cl::Error& error) {
    throw DeviceError(describe(error) + "\n" +
                      program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(session.device));
  }
  return program;
}

// Nothing if there is no binary, or the driver refuses it.
std::optional<cl::Program> from_binary(const Session& session, const ProgramStore::Binary& binary,
                                       const std::string& options) {
  if (binary.empty()) return std::nullopt;
  try {
    cl::Program program(session.context, {session.device}, cl::Program::Binaries{binary});
    program.build(std::vector<cl::Device>{session.device}, options.c_str());
    return program;
  } catch (const cl::Error&) {
    return std::nullopt;
  }
}

size_t largest_group(cl::Program program, const cl::Device& device) {
  std::vector<cl::Kernel> kernels;
  program.createKernels(&kernels);
  size_t largest = device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>();
  for (const cl::Kernel& kernel : kernels) {
    largest = std::min(largest, kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device));
  }
  return largest;
}

}  // namespace

void forget_context(size_t platform, size_t index) {
  if (!is_forked()) all_sessions().erase({platform, index});
}

std::shared_ptr<PinnedPool> pinned_pool(const DeviceInfo& device) {
  return session_for(device).pool;
}

std::string read_source(const std::string& folder, const std::vector<std::string>& names) {
  std::ostringstream source;
  for (const std::string& name : names) {
    const std::string path = std::string(folder).append("/").append(name).append(".cl");
    const std::ifstream file(path);
    if (!file) throw DeviceError("the kernel file " + path + " cannot be read");
    source << "#line 1 \"" << name << ".cl\"\n" << file.rdbuf() << '\n';
  }
  return source.str();
}

BuiltProgram& program_for(const DeviceInfo& device, const std::string& source,
                          const std::string& options, const std::optional<ProgramStore>& store) {
  Session& session = session_for(device);
  const std::string key = session.identity + options + '\n' + source;
  if (session.programs.count(key) == 0) {
    std::optional<cl::Program> program;
    if (store) program = from_binary(session, store->load(key), options);
    if (!program) {
      program = from_source(session, source, options);
      if (store) store->save(key, program->getInfo<CL_PROGRAM_BINARIES>().front());
    }
    session.programs.emplace(key, BuiltProgram{*program, largest_group(*program, session.device)});
  }
  return session.programs.at(key);
}

}  // namespace bayesgpu::opencl
