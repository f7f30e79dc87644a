// A few of many rows, on the host, for work that they can start or spare.
#pragma once

#include <memory>

#include "init/guess.h"
#include "likelihood/data.h"
#include "model/model.h"

namespace bayesgpu {

class Subsample {
 public:
  // Null unless the rows are many times what it needs.
  static std::unique_ptr<Subsample> of(const Data& data, const Model& model, Workers& workers);

  Subsample(Data data, size_t rows, Workers& workers);

  Likelihood& likelihood() { return *likelihood_; }

  // Its own mode, as a point of the model. `start` must be one at which every row is possible.
  Vector mode(Model model, const Vector& start, const Guess& guess);

 private:
  std::unique_ptr<Likelihood> likelihood_;
  Workers& workers_;
};

}  // namespace bayesgpu
