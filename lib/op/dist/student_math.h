/* The standard Student distribution. A df of Inf, which makes it the normal one, is allowed. */
#ifndef TU_OP_DIST_STUDENT_MATH_H
#define TU_OP_DIST_STUDENT_MATH_H

/* A function's value, and its derivatives by the variate and by df. */
typedef struct {
    double value;
    double by_t;
    double by_df;
} tu_student_value;

/* The log density is the sum of these two: its value at 0, and its fall from there. */
tu_student_value tu_student_peak(double df);
tu_student_value tu_student_fall(double t, double df);

tu_student_value tu_student_entropy(double df);

double tu_student_cdf(double t, double df);

/* The cdf's derivative by df, which has no closed form; good to six digits or more. */
double tu_student_cdf_by_df(double t, double df);

#endif
