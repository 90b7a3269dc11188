/*
 * MKL's other names for each routine: dgemm, DGEMM, both with _64, and cblas_dgemm_64. Its LAPACKE
 * functions call LAPACK under yet another, such as mkl_lapack__dgesv_. Each is a stub, which passes
 * a call on untouched if the name turns out to belong to some other function.
 */
#include "shim/blas/abi/routines.h"
#include "shim/entry/stub.h"

#if defined(__x86_64__) && !defined(__CPPCHECK__)

/* clang-format off */
__asm__(".macro exported_stub name\n"
        ".pushsection .data\n"
        ".balign 8\n"
        ".Lstub_\\name: .zero " STUB_TEXT(STUB_NAME_OFFSET) "\n"
        ".asciz \"\\name\"\n"
        ".org .Lstub_\\name + " STUB_TEXT(STUB_BYTES) "\n"
        ".popsection\n"
        ".pushsection .text\n"
        ".globl \\name\n"
        ".type \\name, @function\n"
        "\\name:\n"
        STUB_CODE(".Lstub_\\name")
        ".size \\name, . - \\name\n"
        ".popsection\n"
        ".endm\n");
/* clang-format on */

#define STUB(name) __asm__("exported_stub " name);
#define CAPITAL_s "S"
#define CAPITAL_d "D"
#define CAPITAL_c "C"
#define CAPITAL_z "Z"

#define FORTRAN_STUBS(name, type, capitals)                                                        \
    STUB(#type #name)                                                                              \
    STUB(#type #name "_64") STUB(CAPITAL_##type #capitals) STUB(CAPITAL_##type #capitals "_64")
#define STUBS_FOR_BLAS_NAMES(name, type, capitals)                                                 \
    FORTRAN_STUBS(name, type, capitals) STUB("cblas_" #type #name "_64")
#define STUBS_FOR_LAPACK_NAMES(name, type, capitals)                                               \
    FORTRAN_STUBS(name, type, capitals)                                                            \
    STUB("mkl_lapack__" #type #name "_") STUB("mkl_lapack__" #type #name "_64_")
#define STUBS_FOR_PLAIN_NAME(...)
#define STUBS_FOR_GFORTRAN_NAMES(...)
#define ROW_STUBS(name, PRECISIONS, NAMES, arguments, strings, capitals)                           \
    PRECISIONS(STUBS_FOR_##NAMES, name, capitals)

ROUTINES(ROW_STUBS)

#endif
