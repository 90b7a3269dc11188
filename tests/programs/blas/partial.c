/* Just enough of a BLAS for libblastrampoline to accept. It is linked to that for the rest. */
int isamax_(const int *n, const float *x, const int *step);

int isamax_(const int *n, const float *x, const int *step)
{
    long best = 0;
    for (long i = 1; i < *n; i++)
        best = x[i * *step] > x[best * *step] ? i : best;
    return *n > 0 ? (int)best + 1 : 0;
}
