// A likelihood over all rows as the sum of likelihoods over shards of them.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "likelihood/likelihood.h"

namespace bayesgpu {

// Every shard is at work before the first is awaited, and answers are added in shard order.
class ShardSum : public Likelihood {
 public:
  // Takes at least one shard, all of one shape.
  explicit ShardSum(std::vector<std::unique_ptr<Likelihood>> shards) : shards_(std::move(shards)) {}

  Shape shape() const override { return shards_.front()->shape(); }

  double resolution() const override {
    double coarsest = 0;
    for (const auto& shard : shards_) coarsest = std::max(coarsest, shard->resolution());
    return coarsest;
  }

  void submit(const Evaluation& evaluation) override {
    for (auto& shard : shards_) shard->submit(evaluation);
  }

  void await(Evaluation& evaluation) override {
    for (auto& shard : shards_) shard->await(evaluation);
  }

  void reweight(const Data& data) override {
    for (auto& shard : shards_) shard->reweight(data);
  }

 private:
  std::vector<std::unique_ptr<Likelihood>> shards_;
};

}  // namespace bayesgpu
