#include "ir/analysis/polynomial.h"

#include <algorithm>
#include <iterator>

namespace npuc {
namespace {

constexpr size_t kMostTerms = 8;
constexpr size_t kHighestDegree = 8;

}  // namespace

Polynomial::Polynomial(int64_t constant) { AddTerm({}, constant); }

Polynomial Polynomial::Variable(int number) {
  Polynomial result;
  result.AddTerm({number}, 1);
  return result;
}

bool Polynomial::AddTerm(const Monomial& monomial, int64_t coefficient) {
  int64_t& sum = terms_[monomial];
  if (__builtin_add_overflow(sum, coefficient, &sum)) return false;
  if (sum == 0) terms_.erase(monomial);
  return terms_.size() <= kMostTerms && monomial.size() <= kHighestDegree;
}

std::optional<int64_t> Polynomial::constant() const {
  if (terms_.empty()) return 0;
  return terms_.rbegin()->first.empty() ? std::optional(terms_.begin()->second) : std::nullopt;
}

bool Polynomial::is_never_negative() const {
  return std::ranges::all_of(terms_, [](const auto& term) { return term.second > 0; });
}

std::optional<Polynomial> Polynomial::Plus(const Polynomial& other) const {
  Polynomial sum = *this;
  for (const auto& [monomial, coefficient] : other.terms_) {
    if (!sum.AddTerm(monomial, coefficient)) return std::nullopt;
  }
  return sum;
}

std::optional<Polynomial> Polynomial::Minus(const Polynomial& other) const {
  const std::optional<Polynomial> negated = other.Times(-1);
  return negated ? Plus(*negated) : std::nullopt;
}

std::optional<Polynomial> Polynomial::Times(const Polynomial& other) const {
  Polynomial product;
  for (const auto& [first, a] : terms_) {
    for (const auto& [second, b] : other.terms_) {
      Monomial monomial;
      std::ranges::merge(first, second, std::back_inserter(monomial));
      int64_t coefficient = 0;
      if (__builtin_mul_overflow(a, b, &coefficient) || !product.AddTerm(monomial, coefficient)) {
        return std::nullopt;
      }
    }
  }
  return product;
}

std::optional<Polynomial> Polynomial::DividedBy(const Polynomial& other) const {
  if (other.terms_.empty() || !other.is_never_negative()) return std::nullopt;
  if (*this == other) return 1;
  if (other.terms_.size() > 1) return std::nullopt;
  const auto& [divisor, factor] = *other.terms_.begin();
  Polynomial quotient;
  for (const auto& [monomial, coefficient] : terms_) {
    if (coefficient % factor != 0 || !std::ranges::includes(monomial, divisor)) return std::nullopt;
    Monomial rest;
    std::ranges::set_difference(monomial, divisor, std::back_inserter(rest));
    quotient.AddTerm(rest, coefficient / factor);
  }
  return quotient;
}

}  // namespace npuc
