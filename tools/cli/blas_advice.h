/* What to tell the user of a program that has its BLAS inside it. */
#ifndef SPILLWAY_CLI_BLAS_ADVICE_H
#define SPILLWAY_CLI_BLAS_ADVICE_H

struct blas_advice {
    char text[96];
};

/* Such as "add --blas libopenblas.so.0", for a library that this host has. */
struct blas_advice blas_advice(void);

#endif
