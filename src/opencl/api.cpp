#include "opencl/api.h"

#include <unistd.h>

namespace bayesgpu::opencl {
namespace {

struct Status {
  cl_int code;
  const char* name;
  const char* cause;
};

constexpr const char* kFault = "the driver reset the device, or it ran out of memory";
constexpr const char* kMisuse = "the driver or bayesgpu has a bug";
constexpr const char* kBusy = "the device is in use by another program, or was removed";

#define STATUS(code, cause) \
  { code, #code, cause }
constexpr Status kStatuses[] = {
    STATUS(CL_DEVICE_NOT_FOUND, "the driver sees no device"),
    STATUS(CL_DEVICE_NOT_AVAILABLE, kBusy),
    STATUS(CL_COMPILER_NOT_AVAILABLE, "the driver's kernel compiler is not installed"),
    STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the device's memory is full"),
    STATUS(CL_OUT_OF_RESOURCES, kFault),
    STATUS(CL_OUT_OF_HOST_MEMORY, "the driver ran out of main memory, or cannot open the device"),
    STATUS(CL_BUILD_PROGRAM_FAILURE, "the driver could not compile the kernels"),
    STATUS(CL_MAP_FAILURE, "the driver could not lock main memory"),
    STATUS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, kFault),
    STATUS(CL_INVALID_VALUE, kMisuse),
    STATUS(CL_INVALID_PLATFORM, kMisuse),
    STATUS(CL_INVALID_DEVICE, kBusy),
    STATUS(CL_INVALID_CONTEXT, kFault),
    STATUS(CL_INVALID_COMMAND_QUEUE, kFault),
    STATUS(CL_INVALID_MEM_OBJECT, kMisuse),
    STATUS(CL_INVALID_BUILD_OPTIONS, kMisuse),
    STATUS(CL_INVALID_PROGRAM_EXECUTABLE, kMisuse),
    STATUS(CL_INVALID_KERNEL_NAME, "the package's kernel files are damaged"),
    STATUS(CL_INVALID_KERNEL_ARGS, kMisuse),
    STATUS(CL_INVALID_WORK_GROUP_SIZE, "the device cannot run a work-group that it offered"),
    STATUS(CL_INVALID_OPERATION, kMisuse),
    STATUS(CL_INVALID_BUFFER_SIZE, "a buffer is larger than the device allows"),
    STATUS(CL_PROFILING_INFO_NOT_AVAILABLE, "the driver cannot time commands for `trace`"),
    STATUS(CL_INVALID_QUEUE_PROPERTIES, "the driver cannot time commands for `trace`"),
    STATUS(CL_INVALID_BINARY, kMisuse),
    STATUS(CL_INVALID_PROGRAM, kMisuse),
    STATUS(CL_INVALID_KERNEL_DEFINITION, kMisuse),
    STATUS(CL_INVALID_KERNEL, kMisuse),
    STATUS(CL_INVALID_ARG_INDEX, kMisuse),
    STATUS(CL_INVALID_ARG_VALUE, kMisuse),
    STATUS(CL_INVALID_ARG_SIZE, kMisuse),
    STATUS(CL_INVALID_WORK_ITEM_SIZE, "the device cannot run a work-group that it offered"),
    STATUS(CL_INVALID_GLOBAL_WORK_SIZE, kMisuse),
    STATUS(CL_INVALID_EVENT, kMisuse),
    {-9999, "NVIDIA's own error", "a kernel read or wrote outside its memory, or the card failed"},
};
#undef STATUS

}  // namespace

std::string describe(const cl::Error& error) {
  const std::string start = std::string(error.what()) + " failed with ";
  const std::string code = std::to_string(error.err());
  for (const Status& status : kStatuses) {
    if (status.code != error.err()) continue;
    return (start + status.name).append(" (").append(code).append("): ").append(status.cause);
  }
  return start + "OpenCL error " + code;
}

bool is_forked() {
  static const auto first_user = getpid();
  return getpid() != first_user;
}

void refuse_if_forked() {
  if (is_forked()) {
    throw DeviceError(
        "this process was forked from one that had used OpenCL, which drivers do not allow; "
        "use a PSOCK cluster, from parallel::makeCluster(), in place of forks");
  }
}

}  // namespace bayesgpu::opencl
