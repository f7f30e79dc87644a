// An NVIDIA card's temperature, from the driver's management library, which is loaded on first use.
// Nothing here changes a setting of the card.
#pragma once

#include <optional>
#include <string>

namespace bayesgpu::nvml {

// In degrees Celsius, of the card at a PCI address such as "0000:3b:00.0". Nothing if there is no
// library, no such card or no such reading.
std::optional<double> temperature(const std::string& address);
std::optional<double> slowdown_temperature(const std::string& address);

}  // namespace bayesgpu::nvml
