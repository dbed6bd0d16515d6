#include "seismic/solver/fields.hpp"
#include "seismic/solver/scheme.hpp"

namespace outboard::seismic {
namespace {

using pde::Expr;

/// u_tt / c² - laplace(u) = w(t) delta(x - source)
class Acoustic final : public Scheme {
 public:
  explicit Acoustic(const Plan& plan)
      : Scheme(plan), speed_(coefficient("vp")), wave_(second_order_wave("u")) {}

  void load() override { load_model(plan().medium, Property::vp, plan().domain, speed_); }

  [[nodiscard]] Tap tap(Component /*component*/) const override { return {.value = wave_}; }

  [[nodiscard]] std::vector<pde::Eq> step(
      std::span<const pde::SparseTimeFunction> sources) const override {
    Expr laplacian = 0, potential = 0, damping = 0;
    for (int i = 0; i < rank(); ++i) {
      laplacian =
          laplacian + make_profile("curvature", grid(), i, axis(i).curvature) *
                          pde::Derivative(wave_, grid().dimensions()[i], {.deriv_order = 2});
      potential = potential + make_profile("potential", grid(), i, axis(i).potential);
      damping = damping + make_profile("damping", grid(), i, axis(i).damping);
    }
    const Expr residual = wave_.dt2() + 2 * speed_ * damping * wave_.dtc() -
                          speed_ * speed_ * (laplacian + potential * wave_);
    return std::vector{pde::Eq(wave_.forward(), pde::solve(residual, wave_.forward()))} +
           sources[0].inject(wave_.forward(), sources[0] * dt() * dt() * speed_ * speed_) +
           mirror(wave_);
  }

 private:
  pde::Function speed_;
  pde::TimeFunction wave_;
};

}  // namespace

std::unique_ptr<Scheme> make_acoustic(const Plan& plan) { return std::make_unique<Acoustic>(plan); }

}  // namespace outboard::seismic
