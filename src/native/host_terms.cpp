#include "native/host_terms.h"

#include <algorithm>
#include <utility>

#include "likelihood/embedded.h"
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
    if (family_.composition) return read_composite(data, *family_.composition);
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

  // Beside the table of the rows that have the base family's density, a row stands for all the
  // zeros, and one for all the ones. Censored rows have no such terms.
  void read_composite(const Data& data, Composition composition) {
    const auto field = [&](int place, size_t row, double missing) {
      return place < 0 ? missing : data.response_fields[static_cast<size_t>(place)][row];
    };
    Vector weights(3);  // by the field `special`
    std::vector<size_t> ordinary;
    const bool counts = Family{family_.name, family_.link}.has_tabulated_terms();
    for (size_t row = 0; row < data.rows; ++row) {
      const size_t source = data.user_row(row);
      const double y = data.response[source];
      if (field(composition.other, source, y) != y) continue;
      const auto special = static_cast<size_t>(field(composition.special, source, 0));
      weights[special] += data.weight(row);
      if (counts && special == 0) ordinary.push_back(source);
    }
    Data some = data;
    some.row_map = ordinary.data();
    some.first = 0;
    some.rows = ordinary.size();
    ResponseTable table = counts ? tabulate_response(some) : ResponseTable{{1}, {weights[0]}};
    Vector special(table.values.size());
    for (size_t kind = 1; kind < weights.size(); ++kind) {
      table.values.push_back(1);
      table.weights.push_back(weights[kind]);
      special.push_back(static_cast<double>(kind));
    }

    composition.parts = PART_HOST;
    composition.special = 0;
    composition.other = composition.lower = composition.upper = composition.trials = -1;
    std::fill_n(composition.offset, SLOT_COUNT, -1);
    Data rows;
    rows.family = family_;
    rows.family.composition = composition;
    rows.intercept = false;
    rows.response = table.values.data();
    rows.response_fields = {special.data()};
    rows.weights = table.weights.data();
    rows.rows = table.values.size();
    tabulated_ = make_row_terms(rows, workers_, instructions_);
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
  return embedded(std::make_unique<LikelihoodSum>(std::move(slices)), data);
}

}  // namespace bayesgpu::native
