// A likelihood over all rows as the sum of likelihoods over parts of them.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "likelihood/likelihood.h"

namespace bayesgpu {

// Every part is at work before the first is awaited, and answers are added in their order.
class LikelihoodSum : public Likelihood {
 public:
  // Takes at least one part, all of one shape.
  explicit LikelihoodSum(std::vector<std::unique_ptr<Likelihood>> parts)
      : parts_(std::move(parts)) {}

  Shape shape() const override { return parts_.front()->shape(); }

  double resolution() const override {
    double coarsest = 0;
    for (const auto& part : parts_) coarsest = std::max(coarsest, part->resolution());
    return coarsest;
  }

  void submit(const Evaluation& evaluation) override {
    for (auto& part : parts_) part->submit(evaluation);
  }

  void await(Evaluation& evaluation) override {
    for (auto& part : parts_) part->await(evaluation);
  }

  void reweight(const Data& data) override {
    for (auto& part : parts_) part->reweight(data);
  }

  Likelihood* only_reader() override {
    Likelihood* found = nullptr;
    for (auto& part : parts_) {
      if (part->only_reader() != nullptr) found = found == nullptr ? part->only_reader() : this;
    }
    return found;
  }

 private:
  std::vector<std::unique_ptr<Likelihood>> parts_;
};

}  // namespace bayesgpu
