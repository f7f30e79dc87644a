#include "placement/resident.h"

#include "placement/verify.h"

namespace bayesgpu {

Likelihood& ResidentRows::on(const opencl::Target& target, const Data& data) {
  if (likelihood_ && target.single == target_.single &&
      target.device.index == target_.device.index &&
      target.device.platform == target_.device.platform) {
    likelihood_->reweight(data);
    return *likelihood_;
  }
  likelihood_.reset();
  self_test(data, target, workers_);
  likelihood_ = opencl::make_likelihood(data, target, workers_, untraced_);
  target_ = {target.device, target.single, ""};
  return *likelihood_;
}

}  // namespace bayesgpu
