// A TMB regression with group effects.
#include <TMB.hpp>

template <class Type> Type objective_function<Type>::operator()() {
  DATA_VECTOR(y);
  DATA_VECTOR(x);
  DATA_IVECTOR(group);
  PARAMETER_VECTOR(b);
  PARAMETER(log_sigma);
  PARAMETER_VECTOR(u);
  Type nll = -sum(dnorm(u, Type(0), Type(1), true)) - sum(dnorm(b, Type(0), Type(10), true));
  for (int i = 0; i < y.size(); i++)
    nll -= dnorm(y(i), b(0) + b(1) * x(i) + u(group(i)), exp(log_sigma), true);
  return nll;
}
