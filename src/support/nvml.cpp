#include "support/nvml.h"

#include <cstdlib>

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

namespace bayesgpu::nvml {
namespace {

// From nvml.h.
constexpr int kSuccess = 0;
constexpr int kGpuSensor = 0;
constexpr int kSlowdownThreshold = 1;

struct VersionedTemperature {
  unsigned version = sizeof(VersionedTemperature) | 1U << 24;
  int sensor = kGpuSensor;
  int degrees = 0;
};

#ifdef _WIN32
HMODULE open_library() {
  if (HMODULE found = LoadLibraryExA("nvml.dll", nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32))
    return found;
  const char* programs = std::getenv("ProgramW6432");
  if (programs == nullptr) return nullptr;
  return LoadLibraryA((std::string(programs) + "\\NVIDIA Corporation\\NVSMI\\nvml.dll").c_str());
}

void* find_symbol(HMODULE library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(library, name));
}
#else
void* open_library() { return dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL); }

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }
#endif

void* find_function(const char* name) {
  static const auto library = open_library();
  return library != nullptr ? find_symbol(library, name) : nullptr;
}

template <class... Arguments>
bool succeeds(const char* function, Arguments... arguments) {
  void* symbol = find_function(function);
  return symbol != nullptr &&
         reinterpret_cast<int (*)(Arguments...)>(symbol)(arguments...) == kSuccess;
}

void* find_card(const std::string& address) {
  static const bool started = succeeds("nvmlInit_v2");
  void* card = nullptr;
  return started && succeeds("nvmlDeviceGetHandleByPciBusId_v2", address.c_str(), &card) ? card
                                                                                         : nullptr;
}

}  // namespace

std::optional<double> temperature(const std::string& address) {
  void* card = find_card(address);
  if (card == nullptr) return std::nullopt;
  VersionedTemperature reading;
  if (succeeds("nvmlDeviceGetTemperatureV", card, &reading)) return reading.degrees;
  unsigned degrees = 0;
  if (succeeds("nvmlDeviceGetTemperature", card, kGpuSensor, &degrees)) return degrees;
  return std::nullopt;
}

std::optional<double> slowdown_temperature(const std::string& address) {
  void* card = find_card(address);
  unsigned degrees = 0;
  if (card != nullptr &&
      succeeds("nvmlDeviceGetTemperatureThreshold", card, kSlowdownThreshold, &degrees)) {
    return degrees;
  }
  return std::nullopt;
}

}  // namespace bayesgpu::nvml
