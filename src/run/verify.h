// Checks of a device's arithmetic against the host's.
#pragma once

#include "likelihood/data.h"
#include "likelihood/likelihood.h"
#include "opencl/opencl_likelihood.h"

namespace bayesgpu {

// Double precision for a few questions, in little memory: each one packs the rows anew, in pieces.
class HostLikelihood : public Likelihood {
 public:
  HostLikelihood(const Data& data, Workers& workers) : data_(data), workers_(workers) {}

  Shape shape() const override { return data_.shape(); }
  double resolution() const override { return kDoubleResolution; }
  void submit(const Evaluation& /*evaluation*/) override {}
  void await(Evaluation& evaluation) override;

 private:
  const Data& data_;
  Workers& workers_;
};

// Runs the kernels that this data needs on made-up rows, and compares value, gradient and
// curvature with the native back end's. Throws DeviceError if they differ.
void self_test(const Data& data, const opencl::Target& target, Workers& workers);

// The sd, over the question's points, of the likelihood's error against the host's double
// precision. A constant error cancels in every acceptance ratio; this is the part that does not.
// Points that the host rules out are left out.
double rounding_noise(Likelihood& likelihood, const Data& data, Evaluation question,
                      Workers& workers);

double error_spread(const Vector& given, const Vector& wanted);

}  // namespace bayesgpu
