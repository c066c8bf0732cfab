/* Special functions that the C library lacks, or has only in a form that is not thread-safe. */
#ifndef TU_CORE_SPECIAL_H
#define TU_CORE_SPECIAL_H

/* The logarithm of the gamma function's size, and its first two derivatives. */
double tu_lgamma(double x);
double tu_digamma(double x);
double tu_trigamma(double x);

/* The standard normal distribution's cumulative function. */
double tu_ndtr(double x);

#endif
