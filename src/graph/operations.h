#ifndef STEINMC_GRAPH_OPERATIONS_H
#define STEINMC_GRAPH_OPERATIONS_H

/* The primitive operations of a graph. R/graph-formulas.R builds every other function and
 * distribution from these. Saved programs refer to them by number, so add new ones last. */

#include <math.h>
#include <stdbool.h>

/* A graph may have -0 where R has 0: it drops `+ 0`, and does integer arithmetic in doubles. So the
 * operations that depend on the sign of a zero give NaN for -0. */
static inline double avoid_negative_zero(double x) {
  return x == 0 && signbit(x) ? NAN : x;
}

/* An entry has a code, a name, an arity, a kind (see below), the value y of operands a, b and c,
 * and its three partial derivatives. See special.h for the functions. At a kink the derivative is
 * the mean of the one-sided ones, so that max(a, b) + min(a, b) has the exact gradient.
 *
 * AVOID_TIE is a, or NaN where rounding error could decide its comparison with b. TABLE is a matrix
 * operation whose result is the address of its entries, and LOOKUP is entry floor(b) of the c
 * entries of table a, or NaN outside them. program.c computes those two.
 *
 * SHIFT and SHIFTED_EXP are the parts of a log-sum-exp in which a NaN entry counts as -Inf. The
 * shift cancels in the result, so it is differentiated as a constant. */
/* clang-format off */
#define EACH_OPERATION(X)                                                                          \
  X(ADD, "+", 2, SMOOTH, a + b, 1, 1, 0)                                                           \
  X(SUBTRACT, "-", 2, SMOOTH, a - b, 1, -1, 0)                                                     \
  X(MULTIPLY, "*", 2, SMOOTH, (a * b), b, a, 0)                                                    \
  X(DIVIDE, "/", 2, SMOOTH, a / avoid_negative_zero(b), 1 / b, -y / b, 0)                          \
  X(POWER, "^", 2, SMOOTH, R_pow(a, b), b == 0 ? 0 : b * R_pow(a, b - 1), y == 0 ? 0 : y * log(a), 0) \
  X(LESS, "<", 2, LOGICAL, isunordered(a, b) ? NAN : (double)(a < b), 0, 0, 0)                     \
  X(LESS_EQUAL, "<=", 2, LOGICAL, isunordered(a, b) ? NAN : (double)(a <= b), 0, 0, 0)             \
  X(EQUAL, "==", 2, LOGICAL, isunordered(a, b) ? NAN : (double)(a == b), 0, 0, 0)                  \
  X(AND, "&", 2, LOGICAL, a == 0 || b == 0 ? 0 : isunordered(a, b) ? NAN : 1, 0, 0, 0)             \
  X(OR, "|", 2, LOGICAL, fabs(a) > 0 || fabs(b) > 0 ? 1 : isunordered(a, b) ? NAN : 0, 0, 0, 0)    \
  X(IS_NA, "is.na", 1, LOGICAL, isnan(a) != 0, 0, 0, 0)                                            \
  X(SELECT, "ifelse", 3, SMOOTH, isnan(a) ? a : a != 0 ? b : c, 0, a != 0, a == 0)                 \
  X(PMAX, "pmax", 2, SMOOTH, isnan(b) || b > a ? b : a, differentiate_max(a, b), differentiate_max(b, a), 0) \
  X(PMIN, "pmin", 2, SMOOTH, isnan(b) || b < a ? b : a, differentiate_max(b, a), differentiate_max(a, b), 0) \
  X(ABS, "abs", 1, SMOOTH, fabs(a), (a > 0) - (a < 0), 0, 0)                                       \
  X(FLOOR, "floor", 1, STEP, floor(a), 0, 0, 0)                                                    \
  X(ROUND, "nearest", 1, STEP, nearbyint(a), 0, 0, 0)                                              \
  X(REMAINDER, "remainder", 2, SMOOTH, fmod(a, b), 1, (y - a) / b, 0)                              \
  X(SQRT, "sqrt", 1, SMOOTH, sqrt(a), 0.5 / y, 0, 0)                                               \
  X(EXP, "exp", 1, SMOOTH, exp(a), y, 0, 0)                                                        \
  X(EXPM1, "expm1", 1, SMOOTH, expm1(a), exp(a), 0, 0)                                             \
  X(LOG, "log", 1, SMOOTH, log(a), 1 / a, 0, 0)                                                    \
  X(LOG1P, "log1p", 1, SMOOTH, log1p(a), 1 / (1 + a), 0, 0)                                        \
  X(SIN, "sin", 1, SMOOTH, sin(a), cos(a), 0, 0)                                                   \
  X(COS, "cos", 1, SMOOTH, cos(a), -sin(a), 0, 0)                                                  \
  X(TAN, "tan", 1, SMOOTH, tan(a), 1 + y * y, 0, 0)                                                \
  X(ASIN, "asin", 1, SMOOTH, asin(a), 1 / sqrt(1 - a * a), 0, 0)                                   \
  X(ACOS, "acos", 1, SMOOTH, acos(a), -1 / sqrt(1 - a * a), 0, 0)                                  \
  X(ATAN2, "atan2", 2, SMOOTH, special_compute_atan2(a, b), b / (a * a + b * b), -a / (a * a + b * b), 0) \
  X(SINH, "sinh", 1, SMOOTH, sinh(a), cosh(a), 0, 0)                                               \
  X(COSH, "cosh", 1, SMOOTH, cosh(a), sinh(a), 0, 0)                                               \
  X(TANH, "tanh", 1, SMOOTH, tanh(a), 1 / (cosh(a) * cosh(a)), 0, 0)                               \
  X(ASINH, "asinh", 1, SMOOTH, asinh(a), 1 / hypot(a, 1), 0, 0)                                    \
  X(ACOSH, "acosh", 1, SMOOTH, acosh(a), 1 / sinh(y), 0, 0)                                        \
  X(ATANH, "atanh", 1, SMOOTH, atanh(a), 1 / (1 - a * a), 0, 0)                                    \
  X(LOG_GAMMA, "lgamma", 1, SMOOTH, special_compute_lgamma(a), special_compute_digamma(a), 0, 0)   \
  X(STIRLING, "stirling", 1, SMOOTH, special_compute_stirling(a), special_differentiate_stirling(a), 0, 0) \
  X(DEVIANCE, "half_deviance", 2, SMOOTH, special_compute_deviance(a, b), log(a / b), a == 0 ? 1 : 1 - a / b, 0) \
  X(NORMAL, "normal", 3, SMOOTH, special_compute_normal(a, b, c), -(a * b) * b, -(a * b) * a, 1)   \
  X(BERNOULLI, "bernoulli", 2, SMOOTH, special_compute_bernoulli(a, b), 0, 1 / (a == 0 ? b - 1 : b), 0) \
  X(LOG_PNORM, "log_pnorm", 1, SMOOTH, Rf_pnorm5(a, 0, 1, 1, 1), exp(Rf_dnorm4(a, 0, 1, 1) - y), 0, 0) \
  X(QNORM, "standard_qnorm", 1, SMOOTH, Rf_qnorm5(a, 0, 1, 1, 0), 1 / Rf_dnorm4(y, 0, 1, 0), 0, 0) \
  X(DIGAMMA, "digamma", 1, FROM_R, Rf_digamma(a), Rf_trigamma(a), 0, 0)                            \
  X(TRIGAMMA, "trigamma", 1, FROM_R, Rf_trigamma(a), Rf_tetragamma(a), 0, 0)                       \
  X(BESSEL_I, "scaled_bessel_i", 2, FROM_R, Rf_bessel_i(a, b, 2), FD_POSITIVE, FD_POSITIVE, 0)     \
  X(BESSEL_K, "scaled_bessel_k", 2, FROM_R, Rf_bessel_k(a, b, 2), FD_POSITIVE, FD_POSITIVE, 0)     \
  X(LOG_PGAMMA, "log_pgamma", 3, FROM_R, Rf_pgamma(a, b, 1, c != 0, 1), FD_POSITIVE, FD_POSITIVE, 0) \
  X(LOG_PBETA, "log_pbeta", 3, FROM_R, Rf_pbeta(a, b, c, 1, 1), FD_UNIT, FD_POSITIVE, FD_POSITIVE) \
  X(LOG_PT, "log_pt", 2, FROM_R, Rf_pt(a, b, 1, 1), exp(Rf_dt(a, b, 1) - y), FD_POSITIVE, 0)       \
  X(QGAMMA, "standard_qgamma", 2, FROM_R, Rf_qgamma(a, b, 1, 1, 0), FD_UNIT, FD_POSITIVE, 0)       \
  X(QBETA, "standard_qbeta", 3, FROM_R, Rf_qbeta(a, b, c, 1, 0), FD_UNIT, FD_POSITIVE, FD_POSITIVE) \
  X(QT, "standard_qt", 2, FROM_R, Rf_qt(a, b, 1, 0), 1 / Rf_dt(y, b, 0), FD_POSITIVE, 0)           \
  X(QPOIS, "standard_qpois", 2, FROM_R, special_compute_qpois(a, b), 0, 0, 0)                      \
  X(QBINOM, "standard_qbinom", 3, FROM_R, special_compute_qbinom(a, b, c), 0, 0, 0)                \
  X(QNBINOM, "standard_qnbinom", 3, FROM_R, Rf_qnbinom(a, b, c, 1, 0), 0, 0, 0)                    \
  X(LOG_DNCHISQ, "log_dnchisq", 3, FROM_R, Rf_dnchisq(a, b, c, 1), FD_POSITIVE, FD_POSITIVE, FD_POSITIVE) \
  X(LOG_PNCHISQ, "log_pnchisq", 3, FROM_R, Rf_pnchisq(a, b, c, 1, 1), FD_POSITIVE, FD_POSITIVE, FD_POSITIVE) \
  X(QNCHISQ, "standard_qnchisq", 3, FROM_R, Rf_qnchisq(a, b, c, 1, 0), FD_UNIT, FD_POSITIVE, FD_POSITIVE) \
  X(LOG_DNT, "log_dnt", 3, FROM_R, Rf_dnt(a, b, c, 1), FD_REAL, FD_POSITIVE, FD_REAL)              \
  X(LOG_PNT, "log_pnt", 3, FROM_R, Rf_pnt(a, b, c, 1, 1), FD_REAL, FD_POSITIVE, FD_REAL)           \
  X(QNT, "standard_qnt", 3, FROM_R, Rf_qnt(a, b, c, 1, 0), FD_UNIT, FD_POSITIVE, FD_REAL)     \
  X(ABSORBING_MULTIPLY, "absorbing_multiply", 2, SMOOTH, a == 0 || b == 0 ? 0 : a * b, b, a, 0)    \
  X(LOG2, "log2", 1, SMOOTH, log2(a), 1 / (a * M_LN2), 0, 0)                                       \
  X(LOG10, "log10", 1, SMOOTH, log10(a), 1 / (a * M_LN10), 0, 0)                                   \
  X(AVOID_TIE, "avoid_tie", 2, SMOOTH, fabs(a - b) < TIE_TOLERANCE * fabs(b) ? NAN : a, 1, 0, 0)   \
  X(TABLE, "table", 1, STEP, NAN, 0, 0, 0)                                                         \
  X(LOOKUP, "lookup", 3, SMOOTH, NAN, 0, 0, 0)                                                     \
  X(REQUIRE_RANGE, "require_range", 3, SMOOTH, a >= b && a <= c ? a : NAN, 1, 0, 0)                \
  X(C_LESS, "c_less", 2, LOGICAL, a < b, 0, 0, 0)                                                  \
  X(C_LESS_EQUAL, "c_less_equal", 2, LOGICAL, a <= b, 0, 0, 0)                                     \
  X(PNORM, "standard_pnorm", 1, SMOOTH, Rf_pnorm5(a, 0, 1, 1, 0), Rf_dnorm4(a, 0, 1, 0), 0, 0)    \
  X(SHIFT, "shift", 2, STEP, b > a || isnan(a) ? b : a, 0, 0, 0)                                   \
  X(SHIFTED_EXP, "shifted_exp", 2, SMOOTH, a - b <= 0 ? exp(a - b) : 0, y, 0, 0)
/* clang-format on */

/* A thousand times the rounding error of an accurate function. */
#define TIE_TOLERANCE 1e-13

typedef enum {
  KIND_SMOOTH,
  KIND_STEP,    /* piecewise constant */
  KIND_LOGICAL, /* piecewise constant too: 0, 1 or NaN */
  KIND_FROM_R   /* R's mathematical library may warn, which only the main thread can do */
} operation_kind;

#define OPERATION_CODE(code, ...) OP_##code,
enum {
  OP_INPUT,  /* a node that stands for a variable */
  OP_OUTPUT, /* a node for a result of a matrix operation, after its first */
  OP_GATHER, /* an instruction that copies scattered values to contiguous slots */
  OP_PRODUCT,
  OP_CHOLESKY,
  OP_BACKSOLVE,
  OP_SOLVE,
  OP_DETERMINANT,
  EACH_OPERATION(OPERATION_CODE) OP_COUNT
};
#undef OPERATION_CODE

#define MAX_OPERANDS 3

static inline bool is_matrix_operation(int op) {
  return (op >= OP_PRODUCT && op <= OP_DETERMINANT) || op == OP_TABLE;
}

static inline bool is_elementwise(int op) {
  return op > OP_DETERMINANT && op < OP_COUNT && op != OP_TABLE;
}

typedef struct {
  const char *name;
  int arity;
  operation_kind kind;
} operation;

extern const operation operations[OP_COUNT];

static inline bool is_piecewise_constant(int op) {
  return operations[op].kind == KIND_STEP || operations[op].kind == KIND_LOGICAL;
}

/* Returns -1 for an unknown `name`. */
int operation_find_code(const char *name);

/* For elementwise operations. `y` is the value, and the derivative is with respect to operand k. */
double operation_compute_value(int op, const double *operands);
double operation_compute_partial(int op, int k, const double *operands, double y);

#endif
