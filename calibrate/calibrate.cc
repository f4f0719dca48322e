#include "calibrate/calibrate.h"

#include <algorithm>

#include "calibrate/plan.h"
#include "calibrate/solve/expert_solver.h"
#include "calibrate/solve/matrix_file.h"
#include "calibrate/solve/scale_search.h"
#include "calibrate/text/corpus.h"
#include "exec/generation.h"
#include "ir/extract.h"
#include "passes/utils/matrices.h"
#include "support/text.h"
#include "weights/formats/experts.h"
#include "weights/quantize/fingerprint.h"
#include "weights/views/cast.h"

namespace npuc {
namespace {

constexpr uint64_t kSpillBudget = 512 * kMiB;
// A Hessian of this many channels takes 16 GiB.
constexpr int64_t kMostChannels = 65536;

// Progress counts multiplications. These are what the other work takes for each weight.
constexpr int64_t kCostOfSampledToken = 2;
constexpr int64_t kCostOfGridSearch = 4000;

std::vector<std::string> InputNames(std::span<const CalibratedMatMul> matmuls) {
  std::vector<std::string> names;
  for (const CalibratedMatMul& matmul : matmuls) names.push_back(matmul.node->input(0)->name());
  return names;
}

Status CheckModel(const Model& model, const CalibrationJob& job) {
  if (VocabularySize(*model.graph) == 0) {
    return BadInput("the model does not look up '", kTokensName,
                    "' in an embedding table; compile its checkpoint instead");
  }
  const auto check = [](const Node& node, const Tensor& matrix) {
    if (matrix.dims()[0] <= kMostChannels) return OkStatus();
    return BadInput(Describe(node), " has ", matrix.dims()[0], " inputs, and the limit is ",
                    kMostChannels, "; spare it with --keep-float");
  };
  for (const CalibratedMatMul& matmul : job.matmuls)
    ABSL_RETURN_IF_ERROR(check(*matmul.node, MatrixOf(*matmul.node)->floats));
  for (const Node* mixture : job.mixtures) {
    for (const int fc : {0, 1})
      ABSL_RETURN_IF_ERROR(check(*mixture, (*FloatBanksOf(*mixture))[fc]));
  }
  return OkStatus();
}

int64_t CostOfSolving(const Tensor& matrix) {
  return matrix.element_count() * (kCostOfGridSearch + matrix.dims()[0]);
}

int64_t CostOfSolving(const Mixture& mixture) {
  return CostOfSolving(mixture.bank(0)) + CostOfSolving(mixture.bank(1));
}

class Calibrating {
 public:
  Calibrating(const Model& model, CalibrationJob job, const Corpus& corpus,
              const CalibrationOptions& options)
      : corpus_(corpus),
        options_(options),
        folded_(Clone(model)),
        job_(std::move(job)),
        program_(model, corpus.window(), InputNames(job_.matmuls), options.threads),
        solved_(job_.matmuls.size()),
        banks_(job_.mixtures.size()) {
    std::map<std::string_view, const Node*> clones;
    for (const Node* node : folded_.graph->nodes()) clones[node->name] = node;
    for (CalibratedMatMul& matmul : job_.matmuls) matmul.node = clones.at(matmul.node->name);
    for (const Node*& other : job_.others) other = clones.at(other->name);
  }

  StatusOr<Calibration> Run() && {
    const std::vector<Sweep> sweeps = PlanSweeps(program_, job_);
    int64_t weights = 0;
    for (size_t step = 0; step < program_.size(); ++step) weights += program_.weight_count(step);
    total_ = corpus_.sampled_tokens() * kCostOfSampledToken * weights;
    for (const Sweep& sweep : sweeps) total_ += corpus_.tokens() * sweep.cost;
    for (size_t i = 0; i < job_.matmuls.size(); ++i) total_ += CostOfSolving(MatrixAt(i));
    for (size_t i = 0; i < job_.mixtures.size(); ++i) total_ += CostOfSolving(MixtureAt(i));

    SpillStore store(kSpillBudget);
    Sweeper sweeper(program_, store, options_.threads);
    const auto sampled = [&](int64_t tokens) { Advance(tokens * kCostOfSampledToken * weights); };
    ABSL_ASSIGN_OR_RETURN(auto windows, corpus_.Gather(program_, store, options_, sampled));
    for (std::vector<int64_t>& window : windows)
      ABSL_RETURN_IF_ERROR(sweeper.AddWindow(std::move(window)));

    ABSL_ASSIGN_OR_RETURN(auto scratch, File::CreateScratch());
    MatrixFile file(std::move(scratch));
    for (const Sweep& sweep : sweeps) {
      const std::vector<Watched> watched(sweep.inputs.begin(), sweep.inputs.end());
      std::vector<Tap> taps;
      for (const auto& [index, step] : sweep.mixtures)
        taps.push_back({step, RoutedTokens(MixtureAt(index))});
      const auto swept = [&](int64_t tokens) { Advance(tokens * sweep.cost); };
      ABSL_ASSIGN_OR_RETURN(auto hessians, sweeper.Sweep(sweep.end, watched, taps, swept));
      ABSL_RETURN_IF_ERROR(Solve(sweep, std::move(hessians), file));
      for (size_t i = 0; i < taps.size(); ++i) {
        const size_t index = sweep.mixtures[i].index;
        ABSL_RETURN_IF_ERROR(
            Within(SolveMixture(index, taps[i].tokens, file), Describe(*job_.mixtures[index])));
      }
    }
    return std::move(*this).Finish();
  }

 private:
  // As it stands, with the channel scales so far.
  Tensor MatrixAt(size_t index) const { return MatrixOf(*job_.matmuls[index].node)->floats; }
  Mixture MixtureAt(size_t index) const { return *Mixture::Of(*job_.mixtures[index]); }

  void Advance(int64_t cost) {
    done_ = std::min<uint64_t>(done_ + cost, total_);
    if (options_.progress) options_.progress(done_ >> 20, total_ >> 20);
  }

  // All the sweep's channel scales come first, since they change the matrices before their own.
  Status Solve(const Sweep& sweep, std::vector<Hessian> hessians, MatrixFile& file) {
    std::vector<Solver> solvers;
    std::vector<std::vector<float>> factors;
    for (size_t i = 0; i < hessians.size(); ++i) {
      const Hessian hessian = std::move(hessians[i]);
      const SharedInput& input = sweep.inputs[i];
      const Solver& solver = solvers.emplace_back(hessian, job_.format, options_.threads);
      if (hessian.tokens() < input.channels || !solver.is_informed())
        (solver.is_informed() ? starved_ : uninformed_).push_back(StrCat("'", input.name, "'"));
      ABSL_ASSIGN_OR_RETURN(factors.emplace_back(), Balance(input, solver));
    }
    for (size_t i = 0; i < solvers.size(); ++i) {
      for (const size_t index : sweep.inputs[i].matmuls) {
        ABSL_RETURN_IF_ERROR(Within(SolveMatrix(index, solvers[i], factors[i], file),
                                    Describe(*job_.matmuls[index].node)));
      }
    }
    return OkStatus();
  }

  // Chooses, records and folds the input's channel scales, and gives their factors.
  StatusOr<std::vector<float>> Balance(const SharedInput& input, const Solver& solver) {
    std::vector<Tensor> matrices;
    for (const size_t index : input.matmuls) matrices.push_back(MatrixAt(index));
    std::optional<ChannelScales> scales;
    if (input.fold) {
      ABSL_ASSIGN_OR_RETURN(scales,
                            ChooseChannelScales(solver, matrices, *input.fold, options_.threads));
    }
    if (!scales) return std::vector<float>(input.channels, 1);
    input.fold->Apply(*scales);
    return FactorsOf(record_.channel_scales[input.name] = *std::move(scales));
  }

  Status SolveMatrix(size_t index, const Solver& solver, std::span<const float> factors,
                     MatrixFile& file) {
    const auto& [node, factor] = job_.matmuls[index];
    const Tensor source = CastFinite(MatrixAt(index), DType::kFloat32);
    ABSL_ASSIGN_OR_RETURN(
        QuantizedMatrix matrix,
        file.Add(factor == 1 ? source : Scaled(source, factor), solver, factors, options_.threads));
    ABSL_ASSIGN_OR_RETURN(solved_[index], Record(node->name, std::move(matrix), source, factor));
    Advance(CostOfSolving(source));
    return OkStatus();
  }

  Status SolveMixture(size_t index, const RoutedTokens& routed, MatrixFile& file) {
    const Mixture mixture = MixtureAt(index);
    std::array<std::vector<QuantizedMatrix>, 2> layers;
    for (int64_t expert = 0; expert < mixture.count(); ++expert) {
      ABSL_ASSIGN_OR_RETURN(
          const SolvedExpert solved,
          SolveExpert(mixture, expert, routed, job_.expert_format, file, options_.threads));
      for (const int fc : {0, 1}) layers[fc].push_back(solved.layers[fc]);
      if (solved.is_starved || !solved.is_informed) {
        (solved.is_informed ? starved_experts_ : uninformed_experts_)
            .push_back(StrCat("number ", expert, " of '", mixture.node().name, "'"));
      }
      Advance(CostOfSolving(mixture) / mixture.count());
    }
    for (const int fc : {0, 1}) {
      ABSL_ASSIGN_OR_RETURN(
          Quantization bank,
          Record(NameOfBank(mixture.node(), fc), JoinExperts(layers[fc]), mixture.bank(fc), 1));
      banks_[index].push_back(std::move(bank));
    }
    return OkStatus();
  }

  // `matrix` stands for `source` times `factor`.
  StatusOr<Quantization> Record(const std::string& name, QuantizedMatrix matrix,
                                const Tensor& source, float factor) {
    ABSL_ASSIGN_OR_RETURN(
        const Fingerprint fingerprint,
        FingerprintOf(matrix, source, std::vector(matrix.n, factor), options_.threads));
    record_.matrices[name] = {fingerprint.checksum, fingerprint.column_error};
    return Quantization{std::move(matrix), [error = fingerprint.error] { return error; }};
  }

  Calibration Finish() && {
    Calibration calibration{
        .banks = std::move(banks_), .record = std::move(record_), .warnings = corpus_.warnings()};
    corpus_.Describe(calibration.record);
    for (auto& solved : solved_) calibration.matrices.push_back(*std::move(solved));
    const auto warn = [&](std::span<const std::string> places, std::string_view kind,
                          std::string_view what) {
      if (places.empty()) return;
      calibration.warnings.push_back(StrCat("in ", Plural(places.size(), kind), ", such as ",
                                            places[0], ", calibration saw ", what));
    };
    constexpr std::string_view kTooLittle =
        "fewer tokens than channels, and so trusts their correlations less; more "
        "--calibration-tokens would help";
    constexpr std::string_view kNothing =
        "no activations, or some that are not finite, and so rounds to nearest";
    warn(starved_, "matmul input", kTooLittle);
    warn(starved_experts_, "expert", kTooLittle);
    warn(uninformed_, "matmul input", kNothing);
    warn(uninformed_experts_, "expert", kNothing);
    return calibration;
  }

  const Corpus& corpus_;
  const CalibrationOptions& options_;
  // The matrices come from this copy of the model, into which the channel scales are folded.
  Model folded_;
  CalibrationJob job_;
  // The activations come from the model as it was.
  Program program_;

  std::vector<std::optional<Quantization>> solved_;
  std::vector<std::vector<Quantization>> banks_;
  CalibrationRecord record_;
  // The inputs and the experts to warn of.
  std::vector<std::string> starved_;
  std::vector<std::string> uninformed_;
  std::vector<std::string> starved_experts_;
  std::vector<std::string> uninformed_experts_;
  uint64_t done_ = 0;
  uint64_t total_ = 0;
};

}  // namespace

StatusOr<Calibrator> MakeCalibrator(const Source& source, const CalibrationOptions& options,
                                    int64_t context) {
  ABSL_ASSIGN_OR_RETURN(Corpus corpus, Corpus::Plan(source, options, context));
  return [corpus = std::move(corpus), options](const Model& model,
                                               const CalibrationJob& job) -> StatusOr<Calibration> {
    ABSL_RETURN_IF_ERROR(Within(CheckModel(model, job), "cannot calibrate"));
    return Within(Calibrating(model, job, corpus, options).Run(), "cannot calibrate");
  };
}

}  // namespace npuc
