#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace npuc {

// An integer polynomial in the sizes of the graph's inputs, such as batch * (past + sequence).
// Arithmetic returns nullopt if the result is not a polynomial, or is absurdly large.
class Polynomial {
 public:
  // The numbers of the variables that a term multiplies, sorted.
  using Monomial = std::vector<int>;

  Polynomial(int64_t constant = 0);  // NOLINT(google-explicit-constructor)
  static Polynomial Variable(int number);

  // Each with its coefficient, which is not 0.
  const std::map<Monomial, int64_t>& terms() const { return terms_; }
  std::optional<int64_t> constant() const;
  // Sizes are never negative, so neither is a sum of their products.
  bool is_never_negative() const;

  std::optional<Polynomial> Plus(const Polynomial& other) const;
  std::optional<Polynomial> Minus(const Polynomial& other) const;
  std::optional<Polynomial> Times(const Polynomial& other) const;
  // Only if it leaves no remainder.
  std::optional<Polynomial> DividedBy(const Polynomial& other) const;

  auto operator<=>(const Polynomial&) const = default;

 private:
  bool AddTerm(const Monomial& monomial, int64_t coefficient);

  std::map<Monomial, int64_t> terms_;
};

}  // namespace npuc
