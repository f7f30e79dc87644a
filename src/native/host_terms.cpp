#include "native/host_terms.h"

#include <utility>

#include "likelihood/response_table.h"
#include "likelihood/shared_terms.h"
#include "likelihood/sum.h"
#include "native/native_likelihood.h"

namespace bayesgpu::native {
namespace {

class HostTerms : public Likelihood {
 public:
  HostTerms(const Data& data, bool single, Workers& workers, const InstructionSet& instructions)
      : family_(data.family),
        shape_(data.shape()),
        single_(single),
        workers_(workers),
        instructions_(instructions) {
    read(data);
  }

  Shape shape() const override { return shape_; }
  double resolution() const override { return kDoubleResolution; }
  void submit(const Evaluation& /*evaluation*/) override {}
  void reweight(const Data& data) override { read(data); }
  Likelihood* only_reader() override { return nullptr; }

  void await(Evaluation& evaluation) override {
    if (evaluation.wants_curvature()) return;
    const size_t first = shape_.coefficients();
    own_.want = evaluation.want;
    own_.points.reset(shape_.auxiliaries, evaluation.count());
    for (size_t p = 0; p < own_.count(); ++p) {
      for (size_t c = 0; c < shape_.auxiliaries; ++c) {
        const double value = evaluation.points(first + c, p);
        own_.points(c, p) = single_ ? rounded_auxiliary(value, family_) : value;
      }
    }
    own_.clear_answer();
    for (Likelihood* part : {shared_.get(), tabulated_.get()}) {
      if (part != nullptr) part->await(own_);
    }
    for (size_t p = 0; p < own_.count(); ++p) {
      evaluation.values[p] += own_.values[p];
      for (size_t c = 0; own_.want == Want::kGradient && c < shape_.auxiliaries; ++c) {
        evaluation.gradients(first + c, p) += own_.gradients(c, p);
      }
    }
  }

 private:
  // The table is a likelihood of its own, of rows that have no columns.
  void read(const Data& data) {
    shared_ = shared_terms(data);
    if (!family_.has_tabulated_terms()) return;
    const ResponseTable table = tabulate_response(data);
    Data rows;
    rows.family = family_;
    rows.family.link += "_tabulated";
    rows.intercept = false;
    rows.response = table.values.data();
    rows.weights = table.weights.data();
    rows.rows = table.values.size();
    tabulated_ = rows.rows > 0 ? make_row_terms(rows, workers_, instructions_) : nullptr;
  }

  Family family_;
  Shape shape_;
  bool single_;
  Workers& workers_;
  InstructionSet instructions_;
  std::unique_ptr<Likelihood> shared_;
  std::unique_ptr<Likelihood> tabulated_;
  Evaluation own_;
};

}  // namespace

// They are awaited first, so the host works on them while a device has the rows.
std::unique_ptr<Likelihood> with_host_terms(std::vector<std::unique_ptr<Likelihood>> slices,
                                            const Data& data, bool single, Workers& workers,
                                            const InstructionSet& instructions) {
  if (data.family.auxiliaries > 0 && data.rows > 0) {
    slices.insert(slices.begin(), std::make_unique<HostTerms>(data, single, workers, instructions));
  }
  return std::make_unique<LikelihoodSum>(std::move(slices));
}

}  // namespace bayesgpu::native
